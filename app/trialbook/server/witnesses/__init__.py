"""The ledger's side of witnessing: asking for cosignatures in the background, and reading what they vouch for."""
