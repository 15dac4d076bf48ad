"""Without namespaces each worker has its own folder, whose path commands write into their files.

What leaves the worker has a stand-in of the same length in its place, so that no offset in a binary moves.
"""

from __future__ import annotations

import os
import re
import stat

from pybuild.sandbox.namespaces import EXEC_ROOT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pybuild.sandbox.protocol import Command

# The execution root as results spell it, in either kind of sandbox.
ANY_ROOT = re.escape(EXEC_ROOT) + "_*"


class Relocation:
    def __init__(self, root: str) -> None:
        self._root = root
        self._real = os.fsencode(root)
        self._stand_in = EXEC_ROOT.encode().ljust(len(self._real), b"_")

    def command(self, command: Command) -> Command:
        argv = tuple(map(self.text_for_here, command["argv"]))
        env = {name: self.text_for_here(value) for name, value in command["env"].items()}
        return {**command, "argv": argv, "env": env, "script": None}

    def text_for_here(self, text: str) -> str:
        return re.sub(ANY_ROOT, lambda _: self._root, text)

    def file_for_here(self, path: str) -> None:
        _replace(path, self._stand_in, self._real)

    def bytes_for_all(self, data: bytes) -> bytes:
        return data.replace(self._real, self._stand_in)

    def output_for_all(self, path: str) -> None:
        """A file, or all in a folder. No link is followed."""
        if os.path.realpath(path) == path:
            below = [f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names]
            for file in filter(os.path.lexists, (path, *below)):
                _replace(file, self._real, self._stand_in)


def _replace(path: str, old: bytes, new: bytes) -> None:
    status = os.lstat(path)
    if not stat.S_ISREG(status.st_mode):
        return
    with open(path, "rb") as file:
        data = file.read()
    if old in data:
        # It may be read-only, or have other names.
        os.unlink(path)
        with open(path, "xb") as file:
            file.write(data.replace(old, new))
        os.chmod(path, status.st_mode)
