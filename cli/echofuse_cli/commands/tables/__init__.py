"""Commands that read a table."""
