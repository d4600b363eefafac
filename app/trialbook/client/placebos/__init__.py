"""Placebos on the client: making their data, and running the user's function on it."""
