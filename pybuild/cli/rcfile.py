"""`.pybuildrc`: default flags for each command, and named sets of them for `--config`."""

import os
import shlex
from typing import NamedTuple

from pybuild.errors import ExitCode, Location, UserError

NAME = ".pybuildrc"


class Line(NamedTuple):
    # What follows its command.
    words: list[str]
    location: Location
    # Whether it was written for Bazel, and so may have flags that pybuild lacks.
    is_bazels: bool


class RcFiles(NamedTuple):
    # The lines of each section, such as "build" or "build:asan", in the order written.
    sections: dict[str, list[Line]]
    # Every file that was read or looked for.
    paths: list[str]


def read_files(workspace: str | None) -> RcFiles:
    """The workspace's file, then the user's, whose flags therefore win."""
    own = [os.path.join(workspace, name) for name in (NAME, ".bazelrc")] if workspace else []
    users = os.path.expanduser(f"~/{NAME}")
    paths = [*list(filter(os.path.isfile, own))[:1], users]
    files = RcFiles({}, [*own, users])
    for path in filter(os.path.isfile, dict.fromkeys(paths)):
        _read(path, workspace or "", files, ())
    return files


def _error(message: str, location: Location | None = None, hint: str | None = None) -> UserError:
    return UserError(message, location, hint, ExitCode.BAD_COMMAND_LINE)


def _read(path: str, workspace: str, files: RcFiles, importers: tuple[str, ...]) -> None:
    try:
        with open(path, encoding="utf-8-sig") as file:
            lines = file.read().split("\n")
    except (OSError, UnicodeError) as error:
        raise _error(f"cannot read this file: {error}", Location(path)) from None
    pending = ""
    for number, line in enumerate([*lines, ""], 1):
        pending += line.rstrip()
        if pending.endswith("\\"):
            pending = pending[:-1]
            continue
        try:
            words, pending = shlex.split(pending, comments=True), ""
        except ValueError as error:
            raise _error(str(error).lower(), Location(path, number)) from None
        words = [word.replace("%workspace%", workspace) for word in words]
        if words[:1] not in (["import"], ["try-import"]):
            if words and words[0].startswith("-"):
                raise _error(
                    "a line starts with a command", Location(path, number), f"write 'build {words[0]}'"
                )
            if words:
                is_bazels = (*importers, path)[0].endswith("/.bazelrc")
                files.sections.setdefault(words[0], []).append(
                    Line(words[1:], Location(path, number), is_bazels)
                )
            continue
        imported = os.path.normpath(os.path.join(os.path.dirname(path), " ".join(words[1:])))
        if imported in (path, *importers):
            raise _error(f"{imported} imports itself", Location(path, number))
        files.paths.append(imported)
        if os.path.isfile(imported):
            _read(imported, workspace, files, (*importers, path))
        elif words[0] == "import":
            raise _error(f"there is no file {imported}", Location(path, number))
