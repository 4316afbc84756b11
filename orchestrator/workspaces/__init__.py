"""The public face that ties the parts together."""
