"""Writes a prefix into a file that has a placeholder for it."""

import os
import re
from pathlib import Path

from pybuild.repositories.conda.unpacked import PackagedFile


def record_prefix(folder: Path, file: PackagedFile, prefix: str) -> None:
    """Replaces the file, whose old content is shared with other folders."""
    path = folder / file.path
    if path.is_symlink():
        return
    old, new = os.fsencode(file.placeholder), os.fsencode(prefix)
    content, mode = path.read_bytes(), path.stat().st_mode
    if not file.is_binary:
        content = content.replace(old, new)
    elif len(new) > len(old):
        raise ValueError(f"{file.path} has room for a folder name of {len(old)} bytes, not {len(new)}")
    else:
        # Each C string keeps its length, so that no offset moves.
        strings = re.compile(re.escape(old) + rb"[^\0]*")
        content = strings.sub(lambda found: found[0].replace(old, new).ljust(len(found[0]), b"\0"), content)
    path.unlink()
    path.write_bytes(content)
    path.chmod(mode)
    if path.suffix == ".py":
        for stale in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
            stale.unlink()
