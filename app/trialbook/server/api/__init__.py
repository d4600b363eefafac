"""The HTTP API. Endpoints are thin: they name a role, and call the ledger."""
