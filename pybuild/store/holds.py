"""What the programs that `pybuild run` has started are using, and so must stay.

Each has a folder in the output base, which belongs to one process and is used again once that has ended.
Its id means nothing in another container, so the program also holds a lock on the file that names it.
"""

import contextlib
import fcntl
import glob
import os
from collections.abc import Collection, Iterable

from pybuild.store.marks import try_lock
from pybuild.store.removal import remove

FOLDER = "run"
OWNER_FILE = "owner"
_HELD_FILE = "held"


def claim(folder: str, process: int, held: Iterable[str]) -> None:
    """`held` has the folders of the repositories that the program may read."""
    os.makedirs(folder, exist_ok=True)
    with open(f"{folder}/{_HELD_FILE}", "wb") as file:
        file.write(b"\0".join(map(os.fsencode, held)))
    with open(f"{folder}/{OWNER_FILE}", "w") as owner:
        owner.write(f"{process} {start_time(process)}")


def running(output_base: str) -> list[str]:
    """The folders of the programs that have not ended."""
    folders = glob.glob(f"{glob.escape(output_base)}/{FOLDER}/*")
    return [folder for folder in folders if is_in_use(folder, but_by=os.getpid())]


def held(output_base: str) -> set[str]:
    """Those folders, and all that their programs may read."""
    folders = set(programs := running(output_base))
    for program in programs:
        with contextlib.suppress(FileNotFoundError), open(f"{program}/{_HELD_FILE}", "rb") as file:
            folders.update(os.fsdecode(file.read()).split("\0"))
    return folders


def remove_all_but(path: str, kept: Collection[str]) -> None:
    if path in kept:
        return
    if not any(each.startswith(f"{path}/") for each in kept) or not os.path.isdir(path):
        return remove(path)
    for name in os.listdir(path):
        remove_all_but(f"{path}/{name}", kept)


def is_in_use(folder: str, but_by: int = 0) -> bool:
    """The id stands for a program that has yet to take its lock, or that has closed it."""
    with contextlib.suppress(OSError, ValueError), open(f"{folder}/{OWNER_FILE}", "r+") as owner:
        if not try_lock(owner.fileno(), fcntl.LOCK_EX):
            return True
        process, started = owner.read().split()
        return int(process) != but_by and start_time(int(process)) == started
    return False


def start_time(process: int) -> str:
    """It outlasts an exec, and tells the process from a later one with the same id."""
    with contextlib.suppress(OSError), open(f"/proc/{process}/stat", "rb") as status:
        return status.read().rpartition(b")")[2].split()[19].decode()
    return ""
