"""A test of one frozen pick that stays valid however often it is read."""
