"""Whatever bytes a test wrote, as text that a terminal, XML and HTML can all hold."""

import math
import os
import re

from pybuild.analysis.figures import NUMBER
from pybuild.errors import UserError

_MAX_ERROR_LOG_BYTES = 64 << 10
_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Colours are dropped, and other control characters become U+FFFD."""
    return _UNPRINTABLE.sub("\ufffd", re.sub("\r\n?", "\n", _ESCAPE_SEQUENCE.sub("", text)))


def as_text(data: bytes, limit: int) -> str:
    """Leaves out the middle of more than `limit` bytes."""
    half = limit // 2
    return _decode(data) if len(data) <= limit else _ends(data[:half], data[-half:], len(data))


def read_text(path: str, limit: int) -> str:
    """Like `as_text`, without reading the middle."""
    with open(path, "rb") as file:
        size, half = os.fstat(file.fileno()).st_size, limit // 2
        if size <= limit:
            return _decode(file.read())
        head = file.read(half)
        file.seek(size - half)
        return _ends(head, file.read(half), size)


def figure_value(text: str) -> float | str:
    """A number if it is a finite one. JSON has no infinity or NaN, so those stay text."""
    if not re.fullmatch(NUMBER, text) or not math.isfinite(float(text)):
        return printable(text)
    return int(text) if re.fullmatch(r"[-+]?\d{1,308}", text) else float(text)


def error_text(error: UserError) -> str:
    """With what a failed command printed."""
    return f"{error}\n{as_text(error.log, _MAX_ERROR_LOG_BYTES)}".rstrip()


def _ends(head: bytes, tail: bytes, size: int) -> str:
    return f"{_decode(head)}\n[... {size - len(head) - len(tail)} bytes left out ...]\n{_decode(tail)}"


def _decode(data: bytes) -> str:
    return printable(data.decode("utf-8-sig", "replace"))
