"""The service: HTTP, pages and PostgreSQL."""
