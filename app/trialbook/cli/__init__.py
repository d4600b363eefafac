"""Commands, tables and progress bars. Each command imports what it needs, so that the others start quickly."""
