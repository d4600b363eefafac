"""Out-of-sample claims: their shared error budget, what a failed one shows, and what a planned one can."""
