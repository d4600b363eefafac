"""Out-of-sample tests of frozen picks, under one error budget for a project."""
