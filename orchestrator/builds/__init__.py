"""Runs `tent` in build boxes, reads its findings, and seals its bundles."""
