"""A folder of tools that is known by one digest rather than file by file."""

from typing import NamedTuple


class Installation(NamedTuple):
    """An action that reads any file of it sees all of it, read-only, at `external/<name>`."""

    name: str
    # SHA-256. It stands for the whole folder in action keys, so it never depends on `path`.
    identity: str
    path: str
    # A pinned toolchain works from any folder; a system one only from its own.
    relocatable: bool
