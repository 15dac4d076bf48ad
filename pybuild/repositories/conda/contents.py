"""What each package of a `conda_repository` has put into the prefix."""

import functools
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from pybuild.repositories.conda.environment import CONTENTS
from pybuild.store.installation import Installation

_METADATA = re.compile(r"lib/python[^/]+/site-packages/([^/-]+)-([^/-]+)[^/]*\.(?:dist|egg)-info(?:/.*)?")


class Contents(NamedTuple):
    """Paths are relative to the prefix."""

    version: str
    build: str
    depends: list[str]
    files: list[str]
    # What installing it added: bytecode, licences, conda's record, and its files that were overwritten.
    made: list[str]
    # The files that have the prefix written into them, each with the `room` that `record_prefix` takes.
    recorded: dict[str, int]


def write_contents(prefix: Path, packages: Mapping[str, Contents]) -> None:
    (prefix / CONTENTS).write_text(json.dumps(packages))


def read_contents(prefix: Installation) -> dict[str, Contents]:
    """By the package's name."""
    path = Path(prefix.path, CONTENTS)
    return _read(path, path.stat().st_ctime_ns)


# Each environment of a repository reads it.
@functools.lru_cache(4)
def _read(path: Path, _changed: int) -> dict[str, Contents]:
    return {name: Contents(*entry) for name, entry in json.loads(path.read_bytes()).items()}


def distributions_among(files: Iterable[str]) -> dict[str, str]:
    """The names by which pip knows them, each with its version."""
    found = (_METADATA.fullmatch(path) for path in files if "-info" in path)
    return dict(sorted((match[1], match[2]) for match in found if match))
