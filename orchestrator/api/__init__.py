"""The HTTP API, on the Unix socket in the home folder."""
