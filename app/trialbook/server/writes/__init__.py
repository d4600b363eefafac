"""What each request adds to the log: pure functions from a request and a history to a plan."""
