"""Decides which actions must run, when, and where."""
