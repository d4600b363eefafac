"""Requests and replies, shared by the client and the server."""
