"""Python environments, each of which holds an interpreter and the packages of a program."""

import os
import subprocess
import sys

from mistake import Mistake
from tree import Folder, Tree

_LISTING, _RELOCATOR = "pybuild-packages.txt", "pybuild-relocate.py"
# What the sandbox tells conda's packages, so it is the same for every user.
_NOWHERE = "/pybuild/installations"


def members_of(repository: str) -> list[str]:
    """The repositories that it was made of; none if it is no environment."""
    try:
        with open(f"external/{repository}/{_LISTING}", "rb") as listing:
            return [os.fsdecode(line[1:].strip()) for line in listing if line.startswith(b"@")]
    except FileNotFoundError:
        return []


def relocate(tree: Tree, root: str, prefix: str) -> None:
    """Tells each environment of the written tree where it will be: below `prefix`, if that is known."""
    for place in (place for place, entry in tree.entries.items() if isinstance(entry, Folder)):
        if os.path.exists(relocator := os.path.join(root, place, _RELOCATOR)):
            folder = os.path.join(prefix, place) if prefix else f"{_NOWHERE}/{os.path.basename(place)}"
            done = subprocess.run([sys.executable, "-I", "-B", relocator, folder], capture_output=True)
            if done.returncode:
                reason = os.fsdecode(done.stderr).strip().rpartition("folder: ")[2].partition(";")[0]
                raise Mistake(f"conda's packages cannot be installed in {folder}: {reason}")
