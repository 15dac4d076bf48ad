"""How these programs speak to the user."""

import sys


class Mistake(Exception):
    """Something that the user can put right. It is shown without a traceback."""


def warn(text: str) -> None:
    print(f"WARNING: {text}", file=sys.stderr)
