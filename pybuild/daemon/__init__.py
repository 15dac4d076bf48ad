"""The resident process, its thin client, and file watching."""
