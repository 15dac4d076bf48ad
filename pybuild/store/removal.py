"""Removes files and folders. Sandbox workers import this, so it imports little."""

import errno
import os
import stat

# Each level holds a descriptor, so deeper folders are moved up and emptied later.
_DEEPEST = 64
_FOLDER = os.O_DIRECTORY | os.O_NOFOLLOW


def remove(path: str, within: int | None = None) -> None:
    """Removes whatever is at `path`, however locked or deep. `within` is the descriptor that it starts from.

    Each folder is reached from its parent's descriptor, so no link is followed, even one that appears
    meanwhile. A mount point is an error, and is not entered.
    """
    if path.rpartition("/")[2] in ("", ".", ".."):
        raise OSError(errno.EINVAL, "Will not remove a path that ends in no name", path)
    try:
        os.unlink(path, dir_fd=within)
        return
    except (FileNotFoundError, NotADirectoryError):
        return
    except IsADirectoryError:
        pass
    try:
        _remove_folder(path, within)
    except OSError as error:
        # Its own name for the file is relative to a descriptor.
        raise OSError(error.errno, error.strerror, path) from None


def _remove_folder(
    name: str, parent: int | None, top: tuple[int, list[str]] | None = None, depth: int = 0
) -> None:
    """`top` is the outermost folder's descriptor, and the names that are left to remove in it."""
    try:
        # On a mount point this fails with EBUSY, even where its device is the same.
        return os.rmdir(name, dir_fd=parent)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
    folder = _unlocked(name, parent)
    try:
        if top and depth == _DEEPEST:
            top[1].append(os.urandom(8).hex())
            return os.rename(name, top[1][-1], src_dir_fd=parent, dst_dir_fd=top[0])
        inner = []
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                inner.append(entry.name)
            else:
                os.unlink(entry.name, dir_fd=folder)
        while inner:
            _remove_folder(inner.pop(), folder, top or (folder, inner), depth + 1)
    finally:
        os.close(folder)
    os.rmdir(name, dir_fd=parent)


def _unlocked(name: str, parent: int | None) -> int:
    """A descriptor of the folder, which its owner may now list and change."""
    try:
        folder = os.open(name, os.O_RDONLY | _FOLDER, dir_fd=parent)
    except PermissionError:
        handle = os.open(name, os.O_PATH | _FOLDER, dir_fd=parent)
        try:
            # By its name, chmod would follow a link.
            os.chmod(f"/proc/self/fd/{handle}", stat.S_IRWXU)
            return os.open(".", os.O_RDONLY, dir_fd=handle)
        finally:
            os.close(handle)
    try:
        if os.fstat(folder).st_mode & stat.S_IRWXU != stat.S_IRWXU:
            os.fchmod(folder, stat.S_IRWXU)
    except OSError:
        os.close(folder)
        raise
    return folder
