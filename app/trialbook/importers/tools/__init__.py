"""The exports of particular tools, which need no options."""
