"""The commands, and what they print. No build logic."""
