"""What research code imports to talk to a ledger."""
