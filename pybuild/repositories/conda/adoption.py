"""Seals a prefix that has no seal, if its packages vouch for it. It may be on a read-only mount."""

import os
import re
import stat
from pathlib import Path

from pybuild.repositories.conda.environment import MARKER, STARTERS, Environment
from pybuild.repositories.conda.prefix import in_order, placed_files
from pybuild.repositories.conda.unpacked import has_checksum
from pybuild.store.seal import is_bytecode, make_read_only, survey

# What pybuild itself writes into a prefix.
_OWN = re.compile(rf"(bin|{STARTERS})/[^/]+|pybuild-[^/]+")


def adopt(environment: Environment, folder: str) -> None:
    """What no checksum covers must be older than the marker, which is written last. Raises OSError."""
    prefix = Path(folder).resolve()
    store, installed = prefix.with_name("packages"), (prefix / MARKER).stat().st_mtime_ns
    present = [each for each in in_order(environment, store) if each.exists()]
    listed = {path: file for each in present for path, file in placed_files(environment, each, prefix)}
    is_all_listed = len(present) == len(environment.packages)
    seal = survey(folder)
    kept = seal.by_path()
    if any(path not in kept and not is_bytecode(path) for path in listed):
        return
    for path in seal.paths:
        status, file = os.lstat(whole := f"{folder}/{path}"), listed.get(path)
        make_read_only(whole, status)
        if stat.S_ISDIR(status.st_mode):
            continue
        is_older = status.st_mtime_ns <= installed
        if is_bytecode(path):
            if not is_older:
                del kept[path]
        elif file and file.sha256 and not file.placeholder:
            if not has_checksum(whole, file):
                return
        elif not is_older or (is_all_listed and not file and not _OWN.fullmatch(path)):
            return
    seal.only(kept).save(folder)
