"""Bundles, verification and replay. No database and no network."""
