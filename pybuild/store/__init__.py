"""Digests, content, and the results of actions."""
