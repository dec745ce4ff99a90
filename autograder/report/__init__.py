"""Renders result records as terminal tables, feedback pages and the class report."""
