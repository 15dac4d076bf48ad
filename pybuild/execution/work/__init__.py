"""Commands that have a work folder: what lies in it, what they read of it, and what that makes of their keys."""
