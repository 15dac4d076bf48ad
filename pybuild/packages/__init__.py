"""Conda packages and wheels: locked, verified, and installed in folders named by their content."""
