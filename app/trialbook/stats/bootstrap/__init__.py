"""The block bootstrap, and the tests that are built on its replicates."""
