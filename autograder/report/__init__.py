"""Results as tables and pages. It reads result records, and nothing else of the course."""
