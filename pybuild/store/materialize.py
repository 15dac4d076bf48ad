"""Turns content that came from a cache into files, without trusting it."""

import contextlib
import hashlib
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator

from pybuild.store.content import Blob, Content, Link, Tree
from pybuild.store.removal import remove

TEMPORARY_PREFIX = ".pybuild-tmp-"
_CHUNK = 1 << 20
_SHA256 = re.compile("[0-9a-f]{64}")
# Unique among the machines that share a folder, which a process id is not.
_PROCESS = os.urandom(6).hex()
_serial = itertools.count()

BlobReader = Callable[[Blob], Iterable[bytes]]


class WrongContent(Exception):
    """Bytes are missing, or are not those that their digest names."""


def blobs_in(content: Content) -> Iterator[tuple[str, Blob]]:
    """Each file of the content, with what to append to the content's path to reach it."""
    if isinstance(content, Blob):
        yield "", content
    elif isinstance(content, Tree):
        yield from (("/" + path, entry) for path, entry in content.entries if isinstance(entry, Blob))


def is_well_formed(content: Content) -> bool:
    """Whether its digests are digests, and a folder's names and links all stay inside it."""
    if isinstance(content, Blob):
        return content.size >= 0 and _SHA256.fullmatch(content.sha256) is not None
    if isinstance(content, Link):
        return content.target != "" and "\0" not in content.target
    paths = {path for path, _ in content.entries}
    for path, entry in content.entries:
        *folders, name = path.split("/")
        if "\0" in path or {"", ".", ".."} & {*folders, name} or not is_well_formed(entry):
            return False
        if isinstance(entry, Link):
            target = os.path.normpath(os.path.join(*folders, entry.target))
            if target.partition("/")[0] in ("", ".."):
                return False
        # An entry below a link would be written wherever the link points.
        if not paths.isdisjoint(itertools.accumulate(folders, "{}/{}".format)):
            return False
    return len(paths) == len(content.entries)


def verified(blob: Blob, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same chunks; raises WrongContent in place of ending if they are not the blob."""
    digest, size = hashlib.sha256(), 0
    for chunk in chunks:
        size += len(chunk)
        if size > blob.size:
            break
        digest.update(chunk)
        yield chunk
    if size != blob.size or digest.hexdigest() != blob.sha256:
        raise WrongContent(blob.sha256)


def read_chunks(path: str, size: int) -> Iterator[bytes]:
    """The bytes of a file that should hold `size` of them; raises WrongContent if there is no such file."""
    try:
        # O_NONBLOCK keeps a named pipe from hanging the build.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            # One byte more shows a file that is too long, and saves the read that would find the end.
            while size >= 0 and (chunk := os.read(descriptor, min(size + 1, _CHUNK))):
                yield chunk
                size -= len(chunk)
                if size == 0 and len(chunk) < _CHUNK:
                    break
        finally:
            os.close(descriptor)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError) as error:
        raise WrongContent(path) from error


def temporary_beside(path: str) -> str:
    return f"{path.rpartition('/')[0]}/{TEMPORARY_PREFIX}{_PROCESS}-{os.getpid()}-{next(_serial)}"


def create_file(path: str, mode: int, chunks: Iterable[bytes], make_folder: Callable[[str], None]) -> None:
    """Writes a new file with exactly this mode, whatever the umask."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    try:
        descriptor = os.open(path, flags, mode)
    except (FileNotFoundError, NotADirectoryError):
        make_folder(os.path.dirname(path))
        descriptor = os.open(path, flags, mode)
    try:
        for chunk in chunks:
            while chunk:
                chunk = chunk[os.write(descriptor, chunk) :]
        os.fchmod(descriptor, mode)
    finally:
        os.close(descriptor)


def materialize(path: str, content: Content, read: BlobReader) -> None:
    """Puts well-formed content at an absolute path, whole or not at all, in place of whatever is there."""
    staged = temporary_beside(path)
    try:
        _create(staged, content, read)
        # Renaming over a file would make ext4 write the new one to disk at once, at many times the cost.
        remove(path)
        os.rename(staged, path)
    except BaseException:
        with contextlib.suppress(OSError):
            remove(staged)
        raise


def write_whole(path: str, data: bytes) -> None:
    """A reader finds the old file or the new one. The path is absolute. Raises OSError."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    staged = temporary_beside(path)
    try:
        with open(staged, "xb") as file:
            file.write(data)
        os.replace(staged, path)
    finally:
        remove(staged)


def remove_link_above(root: str, relative: str) -> None:
    """An earlier build may have left a link where a folder now belongs; a write would follow it anywhere."""
    folder = root
    for name in relative.split("/")[:-1]:
        if os.path.islink(folder := f"{folder}/{name}"):
            with contextlib.suppress(FileNotFoundError, IsADirectoryError):
                os.unlink(folder)
            return


def _create(path: str, content: Content, read: BlobReader) -> None:
    if isinstance(content, Blob):
        mode = 0o555 if content.executable else 0o444
        create_file(path, mode, verified(content, read(content)), _make_folder)
    elif isinstance(content, Link):
        _make_folder(os.path.dirname(path))
        os.symlink(content.target, path)
    else:
        _make_folder(path)
        for name, entry in content.entries:
            _create(f"{path}/{name}", entry, read)


def _make_folder(path: str) -> None:
    """Unlike os.makedirs, it takes any depth, and replaces a file that an earlier build left in the way."""
    missing = []
    while not os.path.isdir(path):
        missing.append(path)
        path = os.path.dirname(path)
    for folder in reversed(missing):
        # Another thread may be first.
        with contextlib.suppress(FileNotFoundError, IsADirectoryError):
            os.unlink(folder)
        with contextlib.suppress(FileExistsError):
            os.mkdir(folder)
