"""What decides a verdict: the rule, the tests, and the table of methods."""
