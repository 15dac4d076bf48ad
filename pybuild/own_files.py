"""The files of pybuild itself that a running process would not read again."""

import hashlib
import os
import sys

from pybuild.repositories.catalog import RULES_DIR

_PACKAGE = os.path.dirname(os.path.abspath(__file__))


def code_stamps() -> dict[str, int | None]:
    """Changes when pybuild is upgraded."""
    return {path: stamp(path) for path in _paths()}


def places() -> list[str]:
    """Installing or removing any package changes its folder."""
    return [sys.executable, *(path for path in sys.path if path.endswith("-packages"))]


def installation() -> list[str]:
    """The paths of which one changes with any upgrade."""
    return [*places(), f"{RULES_DIR}/repos", *_paths()]


def code_digest() -> str:
    """The same for every installation of one version."""
    digest = hashlib.sha256()
    for path in _paths():
        with open(path, "rb", buffering=0) as file:
            digest.update(hashlib.sha256(file.read()).digest())
    return digest.hexdigest()


def stamp(path: str) -> int | None:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return None


def _paths() -> list[str]:
    """The rules are not among them: they are read as any .bzl file is."""
    paths = [f"{RULES_DIR}/predeclared.json"]
    for folder, inner, names in os.walk(_PACKAGE):
        inner[:] = sorted(set(inner) - {"__pycache__", "builtin"})
        paths += (f"{folder}/{name}" for name in sorted(names))
    return paths
