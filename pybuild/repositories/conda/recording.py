"""Writes a prefix into a file that has a placeholder for it, or that has another prefix.

An environment has a copy of this file, which a release runs to be told of its new folder. So it imports
nothing of pybuild's, and suits Python 3.9.
"""

import fcntl
import json
import os
import re
import sys
from pathlib import Path

# In an environment: for each file that has the prefix, the `room` that `record_prefix` takes.
RECORDED = "pybuild-recorded.json"


def record_prefix(path: Path, old: str, new: str, room: int) -> None:
    """Replaces the file, whose content is shared with other folders.

    `room` is the length of a binary file's placeholder, and 0 for text.
    """
    if path.is_symlink():
        return
    content, mode = path.read_bytes(), path.stat().st_mode
    if len(os.fsencode(new)) > room > 0:
        raise ValueError(
            f"{path.name} has room for a folder name of {room} bytes, not {len(os.fsencode(new))}"
        )
    replacement = path.with_name(f"{path.name}.pybuild-new")
    replacement.write_bytes(_replaced(content, os.fsencode(old), os.fsencode(new), room))
    replacement.chmod(mode)
    replacement.replace(path)
    if path.suffix == ".py":
        for stale in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
            stale.unlink()


def _replaced(content: bytes, old: bytes, new: bytes, room: int) -> bytes:
    if not room:
        return content.replace(old, new)
    # Each C string keeps its length, so that no offset moves. What a shorter prefix left over is zeros.
    strings = re.compile(re.escape(old) + rb"[^\0]*\0*")
    return strings.sub(
        lambda found: found[0].rstrip(b"\0").replace(old, new).ljust(len(found[0]), b"\0"), content
    )


def main(new: str = "") -> None:
    """Tells the environment that this file is in of the folder `new`, or else of the one where it is."""
    top = Path(__file__).resolve().parent
    marker, new = top / "pybuild-packages.txt", new or str(top)
    with open(top / RECORDED, "rb") as listing:
        fcntl.flock(listing, fcntl.LOCK_EX)
        rooms = json.load(listing)
        old = os.fsdecode(marker.read_bytes().partition(b"\n")[0].removeprefix(b"# "))
        if old == new:
            return
        try:
            if any(len(os.fsencode(new)) > room > 0 for room in rooms.values()):
                raise ValueError("its name is too long")
            for path, room in rooms.items():
                record_prefix(top / path, old, new, room)
            record_prefix(marker, old, new, 0)
        except (OSError, ValueError) as error:
            hint = "run the program once as a user who can write there, or move it"
            sys.exit(f"the conda packages in {top} cannot be told of that folder: {error}; {hint}")


if __name__ == "__main__":
    main(*sys.argv[1:])
