"""Everything that knows SQL or PostgreSQL."""
