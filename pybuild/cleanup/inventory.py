"""What the cache folder holds, and when each thing was last used."""

import contextlib
import fcntl
import json
import os
import re
import stat
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from pybuild.repositories.conda.environment import MARKER
from pybuild.store import holds, marks
from pybuild.store.buckets import Bucket
from pybuild.store.materialize import TEMPORARY_PREFIX
from pybuild.workspace import WORKSPACE_MARK

# The name of what the collector has taken out of use, and not yet deleted.
DOOMED = ".removed-"


class Kind(Enum):
    TOOLCHAINS = "toolchains"
    PACKAGES = "packages"
    REPOSITORIES = "repositories"
    DOWNLOADS = "downloads"
    OUTPUT_BASES = "output bases"
    FAILED_TESTS = "failed tests"
    # What only saves a little time, such as the digests of a toolchain's files.
    NOTES = "notes"


# Any other bucket holds notes.
_KINDS = {
    Bucket.PREFIXES: Kind.TOOLCHAINS,
    Bucket.CONDA_PACKAGES: Kind.PACKAGES,
    Bucket.WHEELS: Kind.PACKAGES,
    Bucket.ENVIRONMENTS: Kind.PACKAGES,
    Bucket.REPOSITORIES: Kind.REPOSITORIES,
    Bucket.DOWNLOADS: Kind.DOWNLOADS,
    Bucket.REGISTRIES: Kind.DOWNLOADS,
    Bucket.CONDA_INDEXES: Kind.DOWNLOADS,
    Bucket.OUTPUT_BASES: Kind.OUTPUT_BASES,
    Bucket.FAILED_TESTS: Kind.FAILED_TESTS,
}
# The cache folder may be a link to a disk where the user has folders of these names too.
_COMMON_NAMES = (Bucket.PREFIXES, Bucket.REPOSITORIES, Bucket.DOWNLOADS, Bucket.OUTPUT_BASES)
# So in them only what ends in a digest is ours, and what an interrupted fetch leaves.
_OWN_NAME = re.compile(rf"(.*-)?[0-9a-f]{{16,}}|partial|tmp[a-z0-9_]{{8}}|{re.escape(TEMPORARY_PREFIX)}.*")
# What goes with the folder of the name before it.
_COMPANION = re.compile(r"(-sandbox|-remote|\.partial|\.lock|\.seal\d+)+$")


class Entry(NamedTuple):
    kind: Kind
    # They go together.
    paths: list[Path]
    last_used: float


class Amount(NamedTuple):
    entries: int
    size: int


class Inventory:
    def __init__(self, cache_dir: str) -> None:
        self._root = Path(cache_dir)
        self._folders = {bucket: Path(bucket.under(cache_dir)) for bucket in Bucket}
        self.entries = [entry for bucket in Bucket for entry in self._entries_in(bucket)]

    def unused_since(self, time: float) -> list[Entry]:
        """What may go. The answer holds for as long as the cache folder's lock is held alone."""
        bases = [entry for entry in self.entries if entry.kind is Kind.OUTPUT_BASES]
        running = {
            base.paths[0]: since for base in bases if (since := _running_since(base.paths[0])) is not None
        }
        time = min([time, *running.values()])
        unused = [
            base for base in bases if base.paths[0] not in running and _is_abandoned(base.paths[0], time)
        ]
        old = [entry for entry in self.entries if entry not in bases and entry.last_used < time]
        going = {entry.paths[0] for entry in old}
        installed = {
            package
            for entry in self.entries
            if entry.kind is Kind.TOOLCHAINS and entry.paths[0] not in going
            for package in _packages_in(entry.paths[0])
        }
        for entry in old:
            path = entry.paths[0]
            if path.parent == self._folders[Bucket.CONDA_PACKAGES]:
                is_needed = _package_name(path) in installed
            elif path.parent == self._folders[Bucket.WHEEL_CHOICES]:
                wheel = self._folders[Bucket.WHEELS] / _text(path).strip()
                is_needed = wheel.exists() and wheel not in going
            else:
                is_needed = False
            if not is_needed:
                unused.append(entry)
        return [entry for entry in unused if self._is_ours_alone(entry.paths[0].parent)]

    def left_over(self) -> list[Path]:
        """By a collector that was stopped."""
        folders = self._folders.values()
        return [path for each in folders if self._is_ours_alone(each) for path in each.glob(DOOMED + "*")]

    def linked_folders(self) -> list[Path]:
        return [folder for folder in self._folders.values() if folder.is_symlink()]

    def mark_of(self, path: Path) -> Path:
        return Path(marks.mark_of(str(self._root), str(path)))

    def _is_ours_alone(self, folder: Path) -> bool:
        """Behind a link it may be another cache folder's too, whose commands we cannot see."""
        return folder.resolve() == folder

    def _entries_in(self, bucket: Bucket) -> Iterator[Entry]:
        groups = defaultdict(list)
        for path in sorted(self._folders[bucket].glob("*")):
            name = _COMPANION.sub("", path.name)
            is_ours = bucket not in _COMMON_NAMES or _OWN_NAME.fullmatch(name)
            if (
                is_ours
                and not path.name.startswith((DOOMED, "partial.lock"))
                and path not in self._folders.values()
            ):
                groups[name].append(path)
        for paths in groups.values():
            last_used = max(map(_changed, [*paths, self.mark_of(paths[0])]))
            yield Entry(_KINDS.get(bucket, Kind.NOTES), paths, last_used)


def measure(entries: Iterable[Entry]) -> dict[Kind, Amount]:
    """The room that removing them all would free. A file with several names counts under the first."""
    counts: Counter[Kind] = Counter()
    files: dict[tuple[int, int], tuple[Kind, os.stat_result]] = {}
    names: Counter[tuple[int, int]] = Counter()
    for entry in entries:
        counts[entry.kind] += 1
        for status in _walk(entry.paths):
            files.setdefault((status.st_dev, status.st_ino), (entry.kind, status))
            names[status.st_dev, status.st_ino] += 1
    sizes: Counter[Kind] = Counter()
    for inode, (kind, status) in files.items():
        if stat.S_ISDIR(status.st_mode) or names[inode] >= status.st_nlink:
            sizes[kind] += status.st_blocks * 512
    return {kind: Amount(counts[kind], sizes[kind]) for kind in Kind}


def _walk(tops: list[Path]) -> Iterator[os.stat_result]:
    pending = list(map(str, tops))
    while pending:
        # A build may remove it meanwhile, or an action may have locked it.
        with contextlib.suppress(OSError):
            status = os.lstat(path := pending.pop())
            yield status
            if stat.S_ISDIR(status.st_mode):
                pending += (f"{path}/{name}" for name in os.listdir(path))


def _running_since(base: Path) -> float | None:
    """When a command that still runs, or the command that started a running program, marked what it uses."""
    starts = [_changed(Path(folder, holds.OWNER_FILE)) for folder in holds.running(str(base))]
    with contextlib.suppress(OSError), open(base / marks.BASE_LOCK, "rb") as lock:
        if not marks.try_lock(lock.fileno(), fcntl.LOCK_SH):
            starts.append(_changed(base / WORKSPACE_MARK))
    return min(starts, default=None)


def _is_abandoned(base: Path, time: float) -> bool:
    """Until a command has said whose it is, only its age tells."""
    workspace = _text(base / WORKSPACE_MARK)
    return not os.path.isdir(workspace) if workspace else max(map(_changed, [base, *base.glob("*")])) < time


def _packages_in(prefix: Path) -> list[str]:
    files = _text(prefix / MARKER).splitlines()
    return [re.sub(r"\.(conda|tar\.bz2)$", "", os.path.basename(file)) for file in files]


def _package_name(unpacked: Path) -> str:
    try:
        return "{name}-{version}-{build}".format_map(json.loads(_text(unpacked / "info/index.json")))
    except (ValueError, LookupError, TypeError):
        return ""


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def _changed(path: Path) -> float:
    """Not the time of modification, which an archive may have set for a folder that is new."""
    try:
        return path.lstat().st_ctime
    except OSError:
        return 0.0
