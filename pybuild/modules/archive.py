"""Unpacks tar and zip archives so that nothing is written, or points, outside the folder."""

import lzma
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from typing import IO

from pybuild.errors import UserError

_ZIP = ("zip", "jar", "war", "aar", "whl", "nupkg")
_TAR = ("tar", "tar.gz", "tgz", "tar.xz", "txz", "tar.bz2", "tbz")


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


def check_links(folder: str) -> None:
    root = os.path.realpath(folder)
    for parent, folders, files in os.walk(root):
        for path in (os.path.join(parent, name) for name in folders + files):
            if not os.path.islink(path):
                continue
            target = os.readlink(path)
            # The folder is moved afterwards, so a link must not leave it even to come back.
            spelled = os.path.normpath(os.path.join(os.path.relpath(parent, root), target))
            resolved = os.path.relpath(os.path.realpath(path), root)
            if os.path.isabs(target) or ".." in (spelled.split("/")[0], resolved.split("/")[0]):
                name = os.path.relpath(path, root)
                raise UserError(f"the link '{name}' points outside the repository, to '{target}'")


def unpack(archive: str, format: str, folder: str) -> None:
    """An empty `format` is told from the content."""
    if format and format not in _ZIP + _TAR:
        raise UserError(f"the archive type '{format}' is not supported")
    try:
        if format in _ZIP or (not format and not tarfile.is_tarfile(archive)):
            _unpack_zip(archive, folder)
        else:
            _unpack_tar(archive, folder)
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        EOFError,
        zlib.error,
        lzma.LZMAError,
        RuntimeError,
    ) as error:
        raise UserError(f"the download is not a sound zip, tar, tar.gz, tar.xz or tar.bz2: {error}") from None


def _write(folder: str, name: str, content: IO[bytes], mode: int) -> None:
    path = create(folder, name)
    with open(path, "xb") as file:
        shutil.copyfileobj(content, file)
    os.chmod(path, 0o755 if mode & stat.S_IXUSR else 0o644)


def _unpack_tar(archive: str, folder: str) -> None:
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isdir():
                os.makedirs(inside(folder, member.name), exist_ok=True)
            elif member.issym():
                os.symlink(member.linkname, create(folder, member.name))
            elif member.islnk():
                original = inside(folder, member.linkname)
                shutil.copy(original, create(folder, member.name), follow_symlinks=False)
            elif member.isfile() and (content := tar.extractfile(member)):
                _write(folder, member.name, content, member.mode)
            else:
                raise UserError(f"the archive's '{member.name}' is not a file, a folder or a link")


def _unpack_zip(archive: str, folder: str) -> None:
    with zipfile.ZipFile(archive) as zipped:
        for member in zipped.infolist():
            mode = member.external_attr >> 16
            if member.is_dir():
                os.makedirs(inside(folder, member.filename), exist_ok=True)
            elif stat.S_ISLNK(mode):
                os.symlink(os.fsdecode(zipped.read(member)), create(folder, member.filename))
            else:
                with zipped.open(member) as content:
                    _write(folder, member.filename, content, mode)
