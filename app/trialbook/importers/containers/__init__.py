"""From a file's bytes to its cells: a module for each kind of file."""
