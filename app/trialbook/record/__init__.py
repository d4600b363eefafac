"""Entry types, canonical bytes, the Merkle tree, checkpoints, and the fold from entries to a history."""
