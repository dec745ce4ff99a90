"""A submission as several notebooks and modules. It runs beside student code, and is untrusted."""
