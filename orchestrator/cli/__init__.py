"""The `tentbox` command. Each verb parses, calls and prints."""
