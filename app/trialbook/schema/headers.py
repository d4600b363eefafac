"""The headers that a client and the server agree on."""

# Request: the size and base64 root of the last checkpoint that the client saw.
EXTENDS = "Trialbook-Extends"
# Reply: the newest checkpoint, and the hashes that prove it extends that one, each in base64.
CHECKPOINT = "Trialbook-Checkpoint"
CONSISTENCY = "Trialbook-Consistency"
# Reply: a JSON list of findings, if the write merged datasets.
WARNINGS = "Trialbook-Warnings"
