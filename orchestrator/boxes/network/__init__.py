"""The one way out of a box: connections to its allowed hosts. See `docs/network.md`."""
