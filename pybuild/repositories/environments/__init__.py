"""A Python program's packages and its interpreter, laid out as one folder."""
