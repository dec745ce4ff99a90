"""The judge's side: launch, clock and working folder. It distrusts all that the guest sends."""
