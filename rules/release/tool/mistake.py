"""The error that these programs show without a traceback."""


class Mistake(Exception):
    """Something that the user can put right."""
