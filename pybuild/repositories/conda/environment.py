"""A set of conda packages as one `Installation`."""

import hashlib
import os
from typing import NamedTuple

from pybuild.repositories.conda.package import Package
from pybuild.store.buckets import Bucket
from pybuild.store.installation import SANDBOX_FOLDER, Installation

# In each prefix. It lists the packages, and stands for them all as an action's input.
MARKER = "pybuild-packages.txt"
# In a prefix that is recorded: each package's files and dependencies.
CONTENTS = "pybuild-contents.json"
# In such a prefix too: a script for each program of bin/, which starts it with that folder on PATH.
STARTERS = "pybuild-programs"
# And this: `<package>/<path>`, for each file whose place a later package has taken.
OVERWRITTEN = "pybuild-overwritten"
# Raise it when the same packages come to be laid out differently.
_LAYOUT = "2"


class Environment(NamedTuple):
    name: str
    packages: tuple[Package, ...]
    # A pattern for the paths to leave out.
    omitted: str = ""
    # Whether to write the prefix into the files that have a place for it, as conda does.
    records_prefix: bool = True
    # Where no prefix is recorded: a folder whose programs are to be found in bin/ as well.
    more_programs: str = ""
    # Like `omitted`, but the unpacked package keeps them, so that no other prefix must fetch it again.
    unlinked: str = ""

    @property
    def identity(self) -> str:
        words = [_LAYOUT, *(package.sha256 for package in self.packages)]
        words += filter(None, (self.more_programs, self.omitted, self.unlinked))
        if self.records_prefix:
            words.append(f"@{self.name}")
        return hashlib.sha256(" ".join(words).encode()).hexdigest()

    def installation(self, cache_dir: str) -> Installation:
        """Where it is, or will be."""
        path = f"{Bucket.PREFIXES.under(cache_dir)}/{self.identity}"
        return installation_at(path, self.name, self.identity, self.records_prefix)


def installation_at(path: str, name: str, identity: str, records_prefix: bool) -> Installation:
    if not records_prefix:
        return Installation(name, identity, path, relocatable=True)
    return Installation(name, identity, path, True, f"{path}-sandbox", f"{path}-remote")


def recorded_prefixes(installation: Installation) -> dict[str, str]:
    """Each copy of a recorded prefix, and the path by which its programs will find it."""
    return {
        installation.sandbox_copy: f"{SANDBOX_FOLDER}/{installation.name}",
        # An executor chooses the action's folder, so this is the one absolute path that is known.
        installation.remote_copy: f"/proc/self/cwd/external/{installation.name}",
        installation.path: os.path.realpath(installation.path),
    }


def has_moved(installation: Installation) -> bool:
    """A cache folder that was moved holds programs that look in the old place."""
    if not installation.sandbox_copy:
        return False
    try:
        with open(f"{installation.path}/{MARKER}", "rb") as marker:
            return marker.readline() != os.fsencode(f"# {os.path.realpath(installation.path)}\n")
    except FileNotFoundError:
        return True
