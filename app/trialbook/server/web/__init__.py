"""Read-only pages, rendered on the server, and the search page as one file."""
