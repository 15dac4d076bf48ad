"""What .bazelignore and REPO.bazel say of a whole repository."""

import functools
import os
import re
from dataclasses import dataclass, field
from typing import Any

from pybuild.engine.files import Files
from pybuild.errors import Location, UserError
from pybuild.repositories.modules.declarations import plain
from pybuild.starlark.script import run_script

REPO_FILE = "REPO.bazel"


@dataclass
class Settings:
    # Paths that belong to no package.
    ignored: frozenset[str] = frozenset()
    # For more such folders: a regular expression for their paths, each with a `/` after it.
    ignored_folders: str = ""
    # The arguments of `package` that every BUILD file starts from.
    defaults: dict[str, Any] = field(default_factory=dict)

    @functools.cached_property
    def above_ignored(self) -> set[str]:
        return {path.rpartition("/")[0] for path in self.ignored}

    def ignores(self, folder: str) -> bool:
        """Whether it is ignored, or lies in one that is."""
        if self.ignored_folders and folder and re.match(self.ignored_folders, folder + "/"):
            return True
        return any((folder + "/").startswith(path + "/") for path in self.ignored)


def read_settings(files: Files, root: str) -> Settings:
    patterns: list[str] = []
    defaults: dict[str, Any] = {}

    def repo(**given: object) -> None:
        if defaults:
            raise UserError("repo() can be called only once")
        defaults.update(plain(given))

    def ignore_directories(dirs: list[str]) -> None:
        patterns.extend(dirs)

    if source := files.read(path := f"{root}/{REPO_FILE}"):
        run_script(source, path, {"repo": repo, "ignore_directories": ignore_directories})
    return Settings(_ignored(files, f"{root}/.bazelignore"), "|".join(map(_expression, patterns)), defaults)


def _ignored(files: Files, path: str) -> frozenset[str]:
    lines = (files.read(path) or b"").decode("utf-8-sig", errors="replace").splitlines()
    for number, line in enumerate(lines, 1):
        if line.startswith("/"):
            raise UserError("a path in .bazelignore is relative to the workspace", Location(path, number))
    return frozenset(os.path.normpath(line.strip()) for line in lines if line.strip()[:1] not in ("", "#"))


def _expression(pattern: str) -> str:
    """The wildcards are those of `glob`."""
    return "".join(
        "(?:[^/]+/)*" if part == "**" else "[^/]*".join(map(re.escape, part.split("*"))) + "/"
        for part in pattern.strip("/").split("/")
    )
