"""Sealed dates: who has seen them, and what a look at them shows."""
