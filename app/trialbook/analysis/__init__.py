"""Family, rules, verdict and report: pure functions of a history up to a position."""
