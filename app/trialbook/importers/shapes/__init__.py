"""From a table's columns to trials: a module for each shape."""
