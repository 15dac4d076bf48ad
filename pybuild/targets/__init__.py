"""Typed targets: their kinds, their spellings, and what makes one valid."""
