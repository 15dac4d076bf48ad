"""A worker's work folder. It changes by the difference between two commands, however large it is."""

from __future__ import annotations

import os
import stat

from pybuild.sandbox import files, layer
from pybuild.sandbox.files import parent_of
from pybuild.sandbox.input_cache import InputCache
from pybuild.sandbox.mirror import Mirror, copy_source, is_program, writable_mode
from pybuild.sandbox.watch import Sightings
from pybuild.store.removal import remove
from pybuild.system.quick_imports import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from pybuild.sandbox.protocol import Difference, File, Settings, WorkEntry, WorkRequest
    from pybuild.sandbox.relocation import Relocation

# It may hold a password, and layers go to shared caches.
_NEVER_KEPT = "/.git/config"
_FOLDER: WorkEntry = (layer.FOLDER, None, "")
_LONGEST_NAME = 60


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    """Not the time of change, which moves whenever another worker makes a link."""
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns


class WorkTree:
    """Call `stage` and `begin` before each command, then `notice`, perhaps `keep_changes`, and `restore`."""

    def __init__(self, root: str, settings: Settings, relocation: Relocation | None) -> None:
        os.mkdir(root)
        self._root = root
        self._inode = os.lstat(root).st_ino
        self.input_cache = InputCache(f"{settings['folder']}/work-inputs")
        self._mirror = Mirror(settings["mirror"])
        self._relocation = relocation
        self._source_root = ""
        self._sources: dict[str, WorkEntry] = {}
        self._layers: dict[str, WorkEntry] = {}
        # The paths at which the disk may differ from those two.
        self._unsettled: set[str] = set()
        # What is on the disk: each entry with its stamp, and the paths in each folder.
        self._staged: dict[str, tuple[WorkEntry, tuple[int, ...]]] = {}
        self._children: dict[str, set[str]] = {"": set()}
        self._digests: dict[str, File] = {}
        # The outermost paths that the last command changed, and all that is now at or below them.
        self._changed: list[str] = []
        self._found: dict[str, os.stat_result] = {}
        self.sightings = Sightings(root, settings["is_unwatched"])
        self.sightings.add("")

    def stage(self, request: WorkRequest) -> list[str]:
        """Returns the paths whose origin no longer holds their content."""
        self._source_root = request["source_root"]
        self._apply(request["sources"], self._sources)
        self._apply(request["layers"], self._layers)
        paths, self._unsettled, lost = sorted(self._unsettled), set(), []
        for path in paths:
            if path in self._staged and self._staged[path][0] != self._wanted(path):
                self._take_out(path)
        for path in paths:
            entry = self._wanted(path)
            if entry and path not in self._staged:
                if parent_of(path) not in self._children:
                    self._unsettled.add(path)
                elif self._put_in(path, entry):
                    self._unsettled.discard(path)
                else:
                    self._unsettled.add(path)
                    lost.append(path)
        return lost

    def begin(self, folders: Iterable[str]) -> None:
        """Makes these, as the command's first changes. If something is in the way, the command says so."""
        self.sightings.start()
        for folder in folders:
            if folder not in self._children and self._has_only_folders(folder):
                os.makedirs(f"{self._root}/{folder}", exist_ok=True)

    def notice(self) -> tuple[list[str], dict[str, File | None]]:
        """What the command opened or changed of what it found, and the content of the sources among that.

        A folder that it listed ends in a slash. The content is None where it is not known, and for any other
        file that was not as it should be.
        """
        if os.lstat(self._root).st_ino != self._inode:
            raise FileNotFoundError(0, "A command has replaced its work folder", self._root)
        opened, touched = self.sightings.finish() or self._assume_the_worst()
        for folder in self.sightings.altered_folders & self._children.keys() - touched:
            with suppress(OSError):
                os.chmod(f"{self._root}/{folder}", files.FOLDER_MODE)
        self._changed = [path for path in touched if touched.isdisjoint(_folders_above(path))]
        self._found = dict(self._search(self._changed))
        # A hard link is made, and can be written through, unseen.
        if inodes := {s.st_ino for s in self._found.values() if stat.S_ISREG(s.st_mode) and s.st_nlink > 1}:
            linked = [path for path, (_, stamp) in self._staged.items() if stamp and stamp[0] in inodes]
            self._changed += (path for path in linked if touched.isdisjoint((path, *_folders_above(path))))
            self._found = dict(self._search(self._changed))
        changed = set(self._staged_within(self._changed))
        read = (opened & self._staged.keys()) | changed | (opened & {""})
        kinds = {path: self._staged[path][0][0] for path in read if path}
        contents = {
            path: self._digest(path, path in changed) for path in kinds if kinds[path] == layer.SOURCE
        }
        # An earlier command may have written to it through a hard link that it then removed.
        spoiled = [
            p for p, kind in kinds.items() if kind == layer.FILE and not (p in changed or self._is_intact(p))
        ]
        self._changed += spoiled
        return [f"{path}/" if path in self._children else path for path in read], contents | dict.fromkeys(
            spoiled
        )

    def keep_changes(self, folder: str) -> None:
        """Makes a layer of them."""
        gone = set(self._staged_within(self._changed)) - self._found.keys()
        changes = [(layer.REMOVED, path, "") for path in sorted(gone)]
        for number, (path, status) in enumerate(sorted(self._found.items())):
            place = f"{self._root}/{path}"
            if stat.S_ISDIR(status.st_mode):
                changes.append((layer.FOLDER, path, ""))
            elif stat.S_ISLNK(status.st_mode):
                changes.append((layer.LINK, path, os.readlink(place)))
            elif stat.S_ISREG(status.st_mode) and not (path.endswith(_NEVER_KEPT) and path in self._sources):
                name = f"{number}-{path.rpartition('/')[2][-_LONGEST_NAME:]}"
                os.rename(place, f"{folder}/{name}")
                changes.append((layer.PROGRAM if is_program(status) else layer.FILE, path, name))
        if relocation := self._relocation:
            for index, (kind, path, text) in enumerate(changes):
                changes[index] = kind, path, os.fsdecode(relocation.bytes_for_all(os.fsencode(text)))
        with open(f"{folder}/{layer.LIST}", "xb") as file:
            file.write(layer.encode(changes))

    def restore(self) -> None:
        for path in self._changed:
            remove(f"{self._root}/{path}")
            if path in self._staged:
                self._take_out(path, is_gone=True)
        self._changed, self._found = [], {}

    def _apply(self, difference: Difference, entries: dict[str, WorkEntry]) -> None:
        added, removed = difference
        entries |= added
        for path in removed:
            del entries[path]
        self._unsettled.update(added, removed)

    def _wanted(self, path: str) -> WorkEntry | None:
        entry = self._layers.get(path) or self._sources.get(path)
        return (
            None if not entry or entry[0] == layer.REMOVED else _FOLDER if entry[0] == layer.FOLDER else entry
        )

    def _origin(self, path: str, entry: WorkEntry) -> str:
        return entry[2] or self._source_root + path.removeprefix(layer.SOURCES)

    def _put_in(self, path: str, entry: WorkEntry) -> bool:
        kind, detail, origin = entry
        place, stamp = f"{self._root}/{path}", tuple[int, ...]()
        if kind == layer.FOLDER:
            os.mkdir(place)
            self._children[path] = set()
            self.sightings.add(path)
        elif kind == layer.SOURCE and not detail[3]:
            if not (status := self._mirror.link(self._origin(path, entry), place, detail[:3])):
                return False
            stamp = _stamp(status)
        else:
            if kind == layer.SOURCE:
                # A command writes to it, or the shared copy was not what it seemed.
                self._mirror.drop(origin := self._origin(path, entry))
                if not copy_source(origin, place, detail[:3]):
                    return False
                self._digests[path] = _digest_of(place)
            elif kind == layer.SHOWN:
                with open(place, "xb") as file:
                    file.write(os.fsencode(f"{origin}\n"))
            elif kind == layer.LINK:
                os.symlink(self._relocation.text_for_here(detail) if self._relocation else detail, place)
            elif not self.input_cache.take(detail, place) and not self._copy_in(detail, origin, place):
                return False
            stamp = _stamp(os.lstat(place))
        self._staged[path] = entry, stamp
        self._children[parent_of(path)].add(path)
        return True

    def _copy_in(self, detail: tuple[str, int, bool, int], origin: str, place: str) -> bool:
        source, (_, _, executable, second) = files.open_regular(origin), detail
        if source is None:
            return False
        if files.copy(source, place, executable) != detail[:3]:
            os.unlink(place)
            return False
        if self._relocation:
            self._relocation.file_for_here(place)
        os.chmod(place, writable_mode(executable))
        os.utime(place, (second, second))
        return True

    def _take_out(self, top: str, is_gone: bool = False) -> None:
        for path in reversed(list(self._staged_within([top]))):
            kind, detail, _ = self._staged[path][0]
            is_worth_keeping = kind == layer.FILE and not is_gone and self._is_intact(path)
            del self._staged[path]
            self._children[parent_of(path)].remove(path)
            self._digests.pop(path, None)
            self._unsettled.add(path)
            if kind == layer.FOLDER:
                del self._children[path]
                self.sightings.forget(path)
            if is_worth_keeping:
                self.input_cache.put(detail, f"{self._root}/{path}")
            elif not is_gone:
                remove(f"{self._root}/{path}")

    def _has_only_folders(self, folder: str) -> bool:
        return all(
            each in self._children or each not in self._staged for each in _folders_above(f"{folder}/")
        )

    def _staged_within(self, tops: Iterable[str]) -> Iterator[str]:
        """Each folder comes before what is in it."""
        paths = [path for path in tops if path in self._staged]
        for path in paths:
            paths += self._children.get(path, ())
            yield path

    def _search(self, tops: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
        """What is there now. No link is followed."""
        paths = list(tops)
        for path in paths:
            place = f"{self._root}/{path}"
            try:
                status = os.lstat(place)
            except FileNotFoundError:
                continue
            if stat.S_ISDIR(status.st_mode):
                os.chmod(place, files.FOLDER_MODE)
                paths += (f"{path}/{name}" for name in os.listdir(place))
            yield path, status

    def _assume_the_worst(self) -> tuple[set[str], set[str]]:
        """After lost events: it has opened everything, and has changed whatever differs."""
        found = dict(self._search(os.listdir(self._root)))
        touched = found.keys() ^ self._staged.keys()
        for path in found.keys() - touched:
            stamp = self._staged[path][1]
            if _stamp(found[path]) != stamp if stamp else not stat.S_ISDIR(found[path].st_mode):
                touched.add(path)
            elif not stamp:
                # It may be another folder of the same name.
                self.sightings.add(path)
        return {"", *self._staged}, touched

    def _is_intact(self, path: str, place: str = "") -> bool:
        try:
            return _stamp(os.lstat(place or f"{self._root}/{path}")) == self._staged[path][1]
        except OSError:
            return False

    def _digest(self, path: str, is_changed: bool) -> File | None:
        """Of a source, as the command found it."""
        entry = self._staged[path][0]
        if entry[1][3]:
            return self._digests[path] if is_changed or self._is_intact(path) else None
        # Every worker's commands can write to a shared copy.
        place = self._mirror.path_of(self._origin(path, entry)) if is_changed else f"{self._root}/{path}"
        with suppress(OSError):
            if is_changed or path not in self._digests:
                self._digests[path] = _digest_of(place)
            if self._is_intact(path, place):
                return self._digests[path]
        return None


def _digest_of(place: str) -> File:
    descriptor = os.open(place, os.O_RDONLY)
    executable = is_program(os.fstat(descriptor))
    return (*files.digest(descriptor), executable)


def _folders_above(path: str) -> Iterator[str]:
    while path := parent_of(path):
        yield path
