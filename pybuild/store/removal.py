"""Removes files and folders. Sandbox workers import this, so it imports little."""

import os

_LONG_PATH = 2000


def remove(path: str) -> None:
    """Removes whatever is at `path`, however locked or deep. Links are not followed."""
    try:
        os.unlink(path)
        return
    except (FileNotFoundError, NotADirectoryError):
        return
    except IsADirectoryError:
        os.chmod(path, 0o700)
    folders = [path]
    for folder in folders:
        for entry in list(os.scandir(folder)):
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(entry.path)
                continue
            inner = entry.path
            os.chmod(inner, 0o700)
            if len(inner) > _LONG_PATH:
                # Further down, paths would be too long for the kernel.
                inner = f"{path}/{os.urandom(8).hex()}"
                os.rename(entry.path, inner)
            folders.append(inner)
    for folder in reversed(folders):
        os.rmdir(folder)
