"""A C2SP witness, which an auditor runs away from the ledger. It keeps a few files and needs no database."""
