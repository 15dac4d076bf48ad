"""Measures and removes what pybuild keeps in the user's cache folder, apart from the disk cache."""
