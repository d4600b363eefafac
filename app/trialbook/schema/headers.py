"""The headers by which a client and the server keep each other to one log."""

# Request: the size and base64 root of the last checkpoint that the client saw.
EXTENDS = "Trialbook-Extends"
# Reply: the newest checkpoint, and the hashes that prove it extends that one, each in base64.
CHECKPOINT = "Trialbook-Checkpoint"
CONSISTENCY = "Trialbook-Consistency"
