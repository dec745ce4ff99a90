"""Says why a part failed, once every mark is fixed. It may call student code, and sets no mark."""
