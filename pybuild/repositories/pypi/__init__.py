"""Wheels: requirements files, pip, and one folder for each wheel."""
