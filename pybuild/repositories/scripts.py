"""Python scripts for the `bin/` of a folder that may be anywhere, and so cannot name its interpreter."""

import re

# Python takes the second line for a comment, since it skips a form feed. To sh it starts with a command
# that does not exist. A string in its place would push aside the script's own docstring.
HEADER = (
    b"#!/bin/sh\n"
    b'\f#/ 2>/dev/null || self=$(command -p readlink -f -- "$0"); exec "${self%/*}/python3" -B -s "$0" "$@"'
)
_ENCODING = re.compile(rb"[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)")


def with_header(code: bytes) -> bytes:
    """`code` lacks its `#!` line. Python looks for an encoding only in the first two lines."""
    declared = _ENCODING.match(code)
    return HEADER + (b" # coding: " + declared[1] if declared else b"") + b"\n" + code
