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
_PREPARED = ".pybuild-new"


def record_prefix(path: Path, old: str, new: str, room: int) -> None:
    """`room` is the length of a binary file's placeholder, and 0 for text."""
    _prepare_prefix(path, old, new, room)
    _put_in_place(path)


def replace_file(path: Path, content: bytes) -> None:
    """It writes a new file, since the old one is shared with other folders."""
    _prepare(path, content)
    _put_in_place(path)


def _prepare_prefix(path: Path, old: str, new: str, room: int) -> None:
    if path.is_symlink():
        return
    if (length := len(os.fsencode(new))) > room > 0:
        raise ValueError(f"{path.name} has room for a folder name of {room} bytes, not {length}")
    _prepare(path, _replaced(path.read_bytes(), os.fsencode(old), os.fsencode(new), room))


def _prepare(path: Path, content: bytes) -> None:
    prepared = Path(f"{path}{_PREPARED}")
    prepared.unlink(missing_ok=True)
    prepared.write_bytes(content)
    prepared.chmod(path.stat().st_mode)


def _put_in_place(path: Path) -> None:
    if os.path.exists(prepared := f"{path}{_PREPARED}"):
        for stale in path.parent.glob(f"__pycache__/{path.stem}.*.pyc") if path.suffix == ".py" else ():
            stale.unlink()
        os.replace(prepared, path)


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
    new = new or str(top)
    # It is there from when all files are prepared until all are in place, so an interrupted run is finished.
    moving, marker = top / "pybuild-moving", "pybuild-packages.txt"

    def finish() -> None:
        for path in rooms:
            _put_in_place(top / path)
        moving.unlink()

    with open(top / RECORDED, "rb") as listing:
        fcntl.flock(listing, fcntl.LOCK_EX)
        rooms = json.load(listing) | {marker: 0}
        try:
            if moving.exists():
                finish()
            old = os.fsdecode((top / marker).read_bytes().partition(b"\n")[0].removeprefix(b"# "))
            if old != new:
                for path, room in rooms.items():
                    _prepare_prefix(top / path, old, new, room)
                moving.touch()
                finish()
        except (OSError, ValueError) as error:
            hint = "run the program once as a user who can write there, or move it"
            sys.exit(f"WARNING: the conda packages in {top} cannot be told of that folder: {error}; {hint}")


if __name__ == "__main__":
    main(*sys.argv[1:])
