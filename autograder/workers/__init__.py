"""Spreads submissions over judges, on this machine's cores or on Dask. It stores nothing."""
