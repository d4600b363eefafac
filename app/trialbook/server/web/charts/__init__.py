"""Charts as inline SVG. Each raises `UnavailableError`, with the reason, if it has nothing to show."""
