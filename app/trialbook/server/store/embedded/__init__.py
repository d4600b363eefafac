"""A private PostgreSQL in the data folder, for a ledger that is given no other."""
