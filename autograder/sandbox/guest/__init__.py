"""All that runs beside student code, and so is untrusted. It may hold nothing secret."""
