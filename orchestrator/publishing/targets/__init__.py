"""Publishing to another Tentbox, and reading what one has sent."""
