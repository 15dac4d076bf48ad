"""Keeps the logins in URLs out of messages."""

import re

# The first form is for a password that holds a slash, which is then no port number.
_LOGIN = re.compile(r"""(?<=://)(?:[^/\s:"']*:(?!\d+/)[^\s"']*|[^/\s"']*)@""")


def without_logins(text: str) -> str:
    return _LOGIN.sub("", text)
