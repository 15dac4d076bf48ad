"""Inputs for an action that runs in the execution root itself, and so reads the origins."""

from __future__ import annotations

import os

from pybuild.sandbox import files
from pybuild.sandbox.files import parent_of
from pybuild.store.removal import remove
from pybuild.system import file_clock
from pybuild.system.quick_imports import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pybuild.sandbox.protocol import File, Source

    # What identifies the content, the number of links, and the times of the last change to the file and
    # to a link that names it.
    Stamp = tuple[tuple[int, ...], int, int, int]

_SPARE = ".pybuild-spare-"


def _stamp(origin: str) -> Stamp | None:
    try:
        status = os.stat(origin)
        content = (status.st_dev, status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns)
        return content, status.st_nlink, status.st_ctime_ns, os.lstat(origin).st_ctime_ns
    except OSError:
        return None


def _holds(origin: str, file: File) -> bool:
    source = files.open_regular(origin)
    return source is not None and files.digest(source) == file[:2]


class InPlaceInputs:
    def __init__(self, exec_root: str) -> None:
        self._root = exec_root
        self._inputs: dict[str, Source] = {}
        # The stamp that each input's origin had when it was found to hold the right bytes.
        self._verified: dict[str, Stamp] = {}

    def prepare(self, added: dict[str, Source], removed: list[str]) -> list[str]:
        """Puts every input at its path. Returns those whose origin no longer holds their content."""
        for path in removed:
            del self._inputs[path]
        for path in (*removed, *added):
            self._verified.pop(path, None)
        for path, (entry, origin) in added.items():
            # An empty source comes without an origin, yet can be edited like any other.
            is_source = not isinstance(entry, str) and not files.is_within(path, files.OUTPUT_ROOT)
            self._inputs[path] = (entry, origin or (f"{self._root}/{path}" if is_source else ""))
        self._prune_runfiles()
        return [
            path
            for path, (entry, origin) in self._inputs.items()
            if not (isinstance(entry, str) or not origin or self._verify(path, entry, origin))
            or not self._place(path)
        ]

    def modified(self) -> list[str]:
        """The inputs whose origin was touched since `prepare`, whatever it holds now."""
        changed = []
        for path, before in self._verified.items():
            entry, origin = self._inputs[path]
            now = _stamp(origin)
            if now == before:
                continue
            # Making a hard link changes the file's time of change too.
            linked = now is not None and now[0] == before[0] and now[1] > before[1]
            if not linked or isinstance(entry, str) or not _holds(origin, entry):
                changed.append(path)
        return changed

    def _verify(self, path: str, file: File, origin: str) -> bool:
        stamp = _stamp(origin)
        if stamp is None:
            return False
        if self._verified.get(path) != stamp:
            # A write within the tick of the last change would leave the stamp as it is.
            file_clock.wait_until_after(stamp[2])
            if not _holds(origin, file):
                return False
            self._verified[path] = stamp
        return True

    def _place(self, path: str) -> bool:
        entry, origin = self._inputs[path]
        place = f"{self._root}/{path}"
        with suppress(OSError):
            if isinstance(entry, str):
                if os.readlink(place) == entry:
                    return True
            elif os.path.samefile(place, origin) if origin else _holds(place, entry):
                return True
        if not path.startswith(files.OUTPUT_ROOT + "/"):
            return False  # A source was replaced or removed.
        files.make_folder(self._root, parent_of(path))
        # Another action may be using the same runfiles, so the path is replaced in one step.
        spare = f"{parent_of(place)}/{_SPARE}{os.getpid()}"
        remove(spare)
        if isinstance(entry, str):
            os.symlink(entry, spare)
        elif origin:
            os.symlink(origin, spare)
        else:
            os.close(files.create(spare, entry[2]))
        try:
            os.rename(spare, place)
        except IsADirectoryError:
            remove(place)
            os.rename(spare, place)
        return True

    def _prune_runfiles(self) -> None:
        """Removes links that earlier builds put into these runfiles trees, and that are not inputs now."""
        trees = {
            path.partition(".runfiles/")[0] + ".runfiles"
            for path in self._inputs
            if ".runfiles/" in path and path.startswith(files.OUTPUT_ROOT + "/")
        }
        for tree in trees:
            files.make_folder(self._root, tree)
            for folder, subfolders, names in os.walk(f"{self._root}/{tree}"):
                for name in subfolders + names:
                    place = f"{folder}/{name}"
                    wanted = place[len(self._root) + 1 :] in self._inputs or name.startswith(_SPARE)
                    if not wanted and os.path.islink(place):
                        remove(place)
