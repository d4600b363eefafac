"""Of everything that a project tried: what is real, what it is worth, and what needs attention."""
