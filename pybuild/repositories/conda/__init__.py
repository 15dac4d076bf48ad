"""Conda packages: solving, the lock, and prefixes."""
