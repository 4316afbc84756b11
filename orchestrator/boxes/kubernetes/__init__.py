"""Boxes as pods. No other folder knows about Kubernetes."""
