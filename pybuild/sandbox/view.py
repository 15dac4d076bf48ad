"""The file system as an action sees it, which is what its links refer to."""

from __future__ import annotations

import errno
import os

from pybuild.sandbox.files import parent_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MOST_LINKS = 40


class View:
    """`root` is a descriptor of the action's root folder. The methods take its absolute paths."""

    def __init__(self, root: int, exec_root: str, shows: Callable[[str], bool] = lambda path: True) -> None:
        self._root = root
        self.exec_root = exec_root
        self._shows = shows

    def resolve(self, path: str) -> str | None:
        """Like realpath, with absolute links starting from the action's root. None if nothing is there."""
        resolved, names, links = "", path.split("/")[::-1], 0
        while names:
            name = names.pop()
            if name == "..":
                resolved = parent_of(resolved)
            elif name not in ("", "."):
                try:
                    target = os.readlink(f".{resolved}/{name}", dir_fd=self._root)
                except OSError as error:
                    if error.errno != errno.EINVAL:
                        return None
                    resolved = f"{resolved}/{name}"
                    continue
                links += 1
                if links > _MOST_LINKS:
                    return None
                if target.startswith("/"):
                    resolved = ""
                names += target.split("/")[::-1]
        return resolved if self._shows(resolved) else None

    def status(self, resolved: str) -> os.stat_result:
        return os.lstat(f".{resolved}", dir_fd=self._root)

    def open(self, resolved: str) -> int:
        return os.open(f".{resolved}", os.O_RDONLY | os.O_NOFOLLOW, dir_fd=self._root)

    def names_in(self, resolved: str) -> list[str]:
        folder = self.open(resolved)
        try:
            return os.listdir(folder)
        finally:
            os.close(folder)

    def close(self) -> None:
        os.close(self._root)
