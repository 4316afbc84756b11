"""Shares, and the evals that they answer."""
