"""A Starlark string is any bytes. In Python, a byte that is no part of a character is a lone surrogate."""

import re

STRAY_BYTE = re.compile(r"[\udc80-\udcff]")


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def from_bytes(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def for_binding(text: str) -> str:
    """What to hand to the binding so that starlark-go gets `text`, which holds no NUL.

    The binding reads a string's UTF-8 up to the first NUL, and starlark-go has no way to make a byte that
    UTF-8 lacks. So stray bytes are written over the UTF-8 that Python keeps with a new, longer string.
    """
    if text.isascii() or not STRAY_BYTE.search(text):
        return text
    import ctypes

    data = to_bytes(text) + b"\0"
    # Different bytes get different strings, since these may be the keys of a dict.
    carrier = "\uffff" + data.decode("latin-1")
    utf8_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(("PyUnicode_AsUTF8", ctypes.pythonapi))
    ctypes.memmove(utf8_of(carrier), data, len(data))
    return carrier
