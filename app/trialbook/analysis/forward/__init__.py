"""Forward tests: a frozen pick, judged on returns that did not exist when it was frozen."""
