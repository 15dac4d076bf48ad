"""Keeps the C++ targets of a prefix, since working them out runs pkgconf for each of its .pc files."""

import hashlib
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
from pybuild.system import checked_file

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
    memo = f"{fetching.folder(Bucket.PKG_CONFIG)}/{hashlib.sha256(key.encode()).hexdigest()}"
    if kept := checked_file.read(memo):
        return {
            package: {name: Usage(**fields) for name, fields in targets.items()}
            for package, targets in kept.items()
        }
    if not fetching.store.allows_work:
        raise WorkAhead

    # Its threads are slow to import.
    from pybuild.repositories.conda.pkg_config import read_all

    targets = cc_targets(title, prefix.path, packages, read_all(program, prefix, paths))
    plain = {package: {name: vars(usage) for name, usage in own.items()} for package, own in targets.items()}
    checked_file.write(memo, plain)
    return targets
