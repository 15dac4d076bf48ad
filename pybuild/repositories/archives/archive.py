"""Unpacks tar and zip archives so that nothing is written, or points, outside the folder."""

import lzma
import os
import shutil
import stat
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from typing import IO

from pybuild.errors import UserError, did_you_mean

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZIP = ("zip", "jar", "war", "aar", "whl", "nupkg")
_TAR = ("tar", "tar.gz", "tgz", "tar.xz", "txz", "tar.bz2", "tbz", "tar.zst", "tzst")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def inside(folder: str, relative: str) -> str:
    """The path of `relative` in `folder`. It must not leave the folder, nor pass through a link."""
    parts = [part for part in relative.split("/") if part not in ("", ".")]
    if relative.startswith("/") or ".." in parts:
        raise UserError(f"the path '{relative}' leads outside the repository")
    path = folder
    for part in parts:
        if path != folder and os.path.islink(path):
            raise UserError(f"the path '{relative}' leads through a symbolic link")
        path = os.path.join(path, part)
    return path


def create(folder: str, relative: str) -> str:
    """Makes way for a new file in `folder`, and gives its path."""
    path = inside(folder, relative)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if os.path.islink(path) or os.path.isfile(path):
        os.unlink(path)
    return path


def stripped(folder: str, prefix: str) -> str:
    """The folder in `folder` that a `strip_prefix` names."""
    kept = inside(folder, prefix)
    if os.path.islink(kept) or not os.path.isdir(kept):
        found = sorted(os.listdir(folder))
        raise UserError(
            f"the strip_prefix '{prefix}' is not a folder of the download",
            hint=did_you_mean(prefix, found) or f"it holds {', '.join(found[:5])}",
        )
    return kept


def merge(source: str, destination: str) -> None:
    """Moves what one folder holds into another, over what is there."""
    os.makedirs(destination, exist_ok=True)
    for entry in list(os.scandir(source)):
        path = os.path.join(destination, entry.name)
        if entry.is_dir(follow_symlinks=False) and os.path.isdir(path) and not os.path.islink(path):
            merge(entry.path, path)
        else:
            os.replace(entry.path, create(destination, entry.name))


def links_in(folder: str) -> list[str]:
    """Relative to the folder."""
    paths = (os.path.join(parent, name) for parent, inner, files in os.walk(folder) for name in inner + files)
    return [os.path.relpath(path, folder) for path in paths if os.path.islink(path)]


def drop_outward_links(links: list[str], folder: str) -> list[str]:
    """Removes those of the links that leave the folder, and says what each was."""
    root = os.path.realpath(folder)
    outward = {}
    for link in links:
        target = os.readlink(os.path.join(root, link))
        # The folder may be moved afterwards, so a link must not leave it even to come back.
        spelled = os.path.normpath(os.path.join(os.path.dirname(link), target))
        resolved = os.path.relpath(os.path.realpath(os.path.join(root, link)), root)
        if os.path.isabs(target) or ".." in (spelled.split("/")[0], resolved.split("/")[0]):
            outward[link] = target
    for link in outward:
        os.unlink(os.path.join(root, link))
    return [f"the link '{link}' is left out: it points outside, to '{to}'" for link, to in outward.items()]


def unpack(archive: str, format: str, folder: str, check_wanted: Callable[[], None]) -> None:
    """An empty `format` is told from the content. `check_wanted` stops the work by raising."""
    if format and format not in _ZIP + _TAR:
        raise UserError(f"the archive type '{format}' is not supported")
    with open(archive, "rb") as file:
        is_zstd = file.read(4) == _ZSTD_MAGIC
    try:
        if is_zstd and format not in _ZIP:
            with zstd.open(archive) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
                _unpack_tar(tar, folder, check_wanted)
        elif format in _ZIP or (not format and not tarfile.is_tarfile(archive)):
            _unpack_zip(archive, folder, check_wanted)
        else:
            with tarfile.open(archive) as tar:
                _unpack_tar(tar, folder, check_wanted)
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        EOFError,
        zlib.error,
        lzma.LZMAError,
        zstd.ZstdError,
        RuntimeError,
    ) as error:
        formats = "zip, tar, tar.gz, tar.xz, tar.bz2 or tar.zst"
        raise UserError(f"the download is not a sound {formats}: {error}") from None


def _write(folder: str, name: str, content: IO[bytes], mode: int) -> None:
    path = create(folder, name)
    with open(path, "xb") as file:
        shutil.copyfileobj(content, file)
    os.chmod(path, 0o755 if mode & stat.S_IXUSR else 0o644)


def _unpack_tar(tar: tarfile.TarFile, folder: str, check_wanted: Callable[[], None]) -> None:
    for member in tar:
        check_wanted()
        if member.isdir():
            os.makedirs(inside(folder, member.name), exist_ok=True)
        elif member.issym():
            os.symlink(member.linkname, create(folder, member.name))
        elif member.islnk():
            original = inside(folder, member.linkname)
            # Not shutil.copy: where a folder has this name, it would write through a link in that.
            copy = shutil.copyfile(original, create(folder, member.name), follow_symlinks=False)
            shutil.copymode(original, copy, follow_symlinks=False)
        elif member.isfile() and (content := tar.extractfile(member)):
            _write(folder, member.name, content, member.mode)
        else:
            raise UserError(f"the archive's '{member.name}' is not a file, a folder or a link")


def _unpack_zip(archive: str, folder: str, check_wanted: Callable[[], None]) -> None:
    with zipfile.ZipFile(archive) as zipped:
        for member in zipped.infolist():
            check_wanted()
            mode = member.external_attr >> 16
            if member.is_dir():
                os.makedirs(inside(folder, member.filename), exist_ok=True)
            elif stat.S_ISLNK(mode):
                os.symlink(os.fsdecode(zipped.read(member)), create(folder, member.filename))
            else:
                with zipped.open(member) as content:
                    _write(folder, member.filename, content, mode)
