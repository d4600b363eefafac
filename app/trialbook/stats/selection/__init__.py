"""Selection rules, applied to a family's metrics and to their replicates."""
