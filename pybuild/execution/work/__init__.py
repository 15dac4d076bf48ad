"""Commands that have a work folder: what lies in it, what they read of it, and their keys."""
