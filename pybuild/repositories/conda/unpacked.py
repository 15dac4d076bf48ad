"""Unpacked packages, each in a folder named by its SHA-256. Prefixes are hard links to their files.

So a write to a prefix changes them too. They need no seal, since each lists its files' checksums.
"""

import json
import os
import re
import stat
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from rattler import Channel
from rattler.exceptions import ExtractError
from rattler.package_streaming import extract

from pybuild.errors import ExitCode, UserError
from pybuild.repositories.archives.download import Downloader, OnBytes, checksum
from pybuild.repositories.archives.recipe import Download
from pybuild.repositories.conda.package import MIRROR_VARIABLE, Package
from pybuild.repositories.fetching import Fetching
from pybuild.store.removal import remove
from pybuild.store.seal import make_read_only

_PARALLEL_DOWNLOADS = 4
# Written on unpacking, since a package's own list has no modes.
_PROGRAMS = "info/pybuild-programs.json"


class PackagedFile(NamedTuple):
    path: str
    # The text in it that stands for the prefix, if any.
    placeholder: str
    is_binary: bool
    # "" for a link, and in packages that are too old to say.
    sha256: str = ""

    @property
    def room(self) -> int:
        """As `record_prefix` takes it."""
        return len(os.fsencode(self.placeholder)) if self.is_binary else 0


def files_of(unpacked: Path, omitted: str) -> list[PackagedFile]:
    """Each file of a package whose path does not match `omitted`."""
    entries = json.loads((unpacked / "info/paths.json").read_bytes())["paths"]
    files = [
        PackagedFile(
            entry["_path"],
            entry.get("prefix_placeholder", ""),
            entry.get("file_mode") == "binary",
            "" if entry["path_type"] == "softlink" else entry.get("sha256", ""),
        )
        for entry in entries
        if entry["path_type"] != "directory" and not re.fullmatch(omitted, entry["_path"])
    ]
    for file in files:
        if file.path.startswith("/") or ".." in file.path.split("/"):
            raise ValueError(f"a package lists the file {file.path}, which is outside it")
    return files


def by_path(files: Mapping[str, list[PackagedFile]]) -> dict[str, PackagedFile]:
    """Given each package's, in the order of installing. Of two with one path, the later has it."""
    return {file.path: file for listed in files.values() for file in listed}


def fetch_missing(
    packages: Iterable[Package], omitted: str, store: Path, scratch: Path, what: str, fetching: Fetching
) -> Callable[[], None]:
    """Sees that `store` has each package, with every file whose path does not match `omitted`.

    Gives what raises OSError if one that was there has since been written to, through another prefix.
    """
    store.mkdir(exist_ok=True)
    times = {package: _write_times(store / package.sha256) for package in packages}
    arrived = {package: 0 for package in times if not _is_whole(store / package.sha256, omitted)}
    total = sum(package.size for package in arrived)
    abandoned, downloader = threading.Event(), fetching.downloader

    def fetch(package: Package) -> None:
        def on_bytes(count: int, _: int) -> None:
            if abandoned.is_set():
                raise CancelledError
            arrived[package] = min(count, package.size)
            # The bar is full only once all is unpacked.
            fetching.events.fetching(what, min(sum(arrived.values()), total - 1), total)

        on_bytes(0, 0)
        unpacked = scratch / package.sha256
        _unpack(_download(downloader, package, scratch, on_bytes), unpacked, omitted)
        remove(f"{store}/{package.sha256}")
        _lock(unpacked.rename(store / package.sha256))

    with ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool:
        try:
            largest_first = sorted(arrived, key=lambda each: -each.size)
            for future in as_completed([pool.submit(fetch, each) for each in largest_first]):
                future.result()
        finally:
            abandoned.set()
    if arrived:
        fetching.events.fetching(what, total, total)

    def check_unchanged() -> None:
        for package in times.keys() - arrived:
            if _write_times(store / package.sha256) != times[package]:
                raise OSError(f"a file of {package.name} was written to meanwhile; try again")

    return check_unchanged


def channel_url(channel: str) -> str:
    """Where a channel is: under the user's mirror, named as conda names it, else in conda's own place."""
    if mirror := os.environ.get(MIRROR_VARIABLE):
        return f"{mirror.rstrip('/')}/{channel}"
    return Channel(channel).base_url.rstrip("/")


def _download(downloader: Downloader, package: Package, folder: Path, on_bytes: OnBytes) -> Path:
    """Puts the package's archive in `folder`."""
    wanted = Download((f"{channel_url(package.channel)}/{package.file}",), f"sha256-{package.sha256}")
    try:
        verified = downloader.obtain(wanted, str(folder), on_bytes)
    except UserError as error:
        raise UserError(
            f"cannot fetch {package.file} from {package.channel}: {error.message}",
            hint=f"{MIRROR_VARIABLE} names a mirror",
            exit_code=ExitCode.ENVIRONMENT,
        ) from None
    return Path(verified).rename(folder / os.path.basename(package.file))


def _is_whole(unpacked: Path, omitted: str) -> bool:
    """It may have been changed, or unpacked for a prefix that omits more."""
    try:
        files = [file for file in files_of(unpacked, omitted) if not (unpacked / file.path).is_symlink()]
        if any(checksum(f"{unpacked}/{file.path}", "sha256") != f"sha256-{file.sha256}" for file in files):
            return False
        if (unpacked / _PROGRAMS).exists():
            programs = set(json.loads((unpacked / _PROGRAMS).read_bytes()))
            if any(_is_program(unpacked / file.path) != (file.path in programs) for file in files):
                return False
    except (OSError, ValueError, LookupError):
        return False
    _lock(unpacked)
    return True


def _write_times(unpacked: Path) -> set[tuple[str, int]]:
    """Not the times of change, which a new link moves too."""
    paths = (f"{folder}/{name}" for folder, _, names in os.walk(unpacked) for name in names)
    return {(path, os.lstat(path).st_mtime_ns) for path in paths}


def _is_program(path: Path) -> bool:
    return bool(path.lstat().st_mode & stat.S_IXUSR)


def _lock(unpacked: Path) -> None:
    for folder, _, names in os.walk(unpacked):
        for path in (folder, *(f"{folder}/{name}" for name in names)):
            make_read_only(path, os.lstat(path))


def _unpack(archive: Path, folder: Path, omitted: str) -> None:
    try:
        extract(archive, folder)
    except ExtractError as error:
        raise UserError(f"cannot unpack {archive.name}: {error}", exit_code=ExitCode.ENVIRONMENT) from None
    archive.unlink()
    files = files_of(folder, "")
    (folder / _PROGRAMS).write_text(
        json.dumps([file.path for file in files if _is_program(folder / file.path)])
    )
    for file in files:
        if re.fullmatch(omitted, file.path):
            (folder / file.path).unlink()
