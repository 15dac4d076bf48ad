"""Keeps the C++ targets of a prefix, since working them out runs pkgconf for each of its .pc files."""

import contextlib
import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path

from pybuild.errors import WorkAhead
from pybuild.repositories.conda.cc_targets import Targets, cc_targets
from pybuild.repositories.conda.contents import read_contents
from pybuild.repositories.conda.usage import Usage
from pybuild.repositories.fetching import Fetching
from pybuild.store.buckets import Bucket
from pybuild.store.installation import Installation
from pybuild.store.materialize import write_whole

# Raise it when the same packages come to give other targets.
_VERSION = "1"
# pkgconf would take a name with a space or a comma for two.
_PC_FILE = re.compile(r"(lib|share)/pkgconfig/[^/:\\\s,]+\.pc")


def remembered_targets(
    prefix: Installation, title: str, fetching: Fetching, pkgconf: Callable[[], str]
) -> Targets:
    packages = read_contents(prefix)
    paths = [path for each in packages.values() for path in each.files if path.endswith(".pc")]
    if not (paths := sorted(set(filter(_PC_FILE.fullmatch, paths)))):
        return cc_targets(title, prefix.path, packages, {})

    program = pkgconf()
    # A toolchain's folder is named by its identity.
    key = " ".join((_VERSION, prefix.identity, Path(program).parents[1].name, title))
    memo = Path(fetching.folder(Bucket.PKG_CONFIG), _digest(key.encode()).decode())
    if targets := _recall(memo):
        return targets
    if not fetching.store.allows_work:
        raise WorkAhead

    # Its threads are slow to import.
    from pybuild.repositories.conda.pkg_config import read_all

    targets = cc_targets(title, prefix.path, packages, read_all(program, prefix, paths))
    body = json.dumps(targets, default=lambda usage: {key: each for key, each in vars(usage).items() if each})
    # The memo only saves time, so a cache that cannot be written is no error.
    with contextlib.suppress(OSError):
        write_whole(str(memo), b"%s\n%s" % (_digest(body.encode()), body.encode()))
    return targets


def _recall(memo: Path) -> Targets | None:
    try:
        digest, _, body = memo.read_bytes().partition(b"\n")
    except OSError:
        return None
    if digest != _digest(body):
        return None
    return {
        package: {name: Usage(**fields) for name, fields in targets.items()}
        for package, targets in json.loads(body).items()
    }


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()
