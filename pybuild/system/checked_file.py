"""A marshalled value in a file, with a checksum. Such a file only saves time, so no trouble is an error."""

from __future__ import annotations

import marshal
import os
import zlib

from pybuild.system.quick_imports import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def write(path: str, value: Any) -> None:
    """A reader finds the old value or the new one."""
    data = marshal.dumps(value)
    replace(path, zlib.crc32(data).to_bytes(8) + data)


def read(path: str) -> Any:
    """None if it is missing or damaged. This counts as a use of the file."""
    with suppress(OSError, EOFError, ValueError, TypeError), open(path, "rb") as file:
        checksum, data = file.read(8), file.read()
        if checksum == zlib.crc32(data).to_bytes(8):
            with suppress(OSError):
                os.utime(path)
            return marshal.loads(data)
    return None


def replace(path: str, data: bytes) -> None:
    staged = f"{path}.{os.urandom(4).hex()}"
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(staged, "wb") as file:
            file.write(data)
        os.replace(staged, path)
    except OSError:
        with suppress(OSError):
            os.unlink(staged)
