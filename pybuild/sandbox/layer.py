"""A layer: all that one command did to its work folder, as a folder that any cache can hold.

It is flat. Its list has a kind, a path and a detail for each change, and each of those ends with a NUL.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

# Below the execution root.
WORK_FOLDER = "pybuild-work"
# Below the work folder.
SOURCES = "source"
LIST = "list"

# The detail of the first two is the name of the content in the layer, and that of a link is its text.
FILE, PROGRAM, LINK, FOLDER, REMOVED = "file", "program", "link", "folder", "removed"
# No layer has these: a file of the sources, and a file that holds the path of a folder of the host,
# which the sandbox shows.
SOURCE, SHOWN = "source", "shown"


def encode(changes: Iterable[tuple[str, str, str]]) -> bytes:
    return os.fsencode("".join(f"{field}\0" for change in changes for field in change))


def decode(data: bytes) -> Iterator[tuple[str, str, str]]:
    """Raises ValueError, since others write to caches too."""
    fields = os.fsdecode(data).split("\0")[:-1]
    for kind, path, detail in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        if kind not in (FILE, PROGRAM, LINK, FOLDER, REMOVED) or {"", ".", ".."} & set(path.split("/")):
            raise ValueError(f"{kind} {path}")
        yield kind, path, detail
