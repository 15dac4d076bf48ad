"""`.pybuildrc` and Bazel's rc files: which are read, and their lines.

The thin client reads their `startup` lines, so this imports little.
"""

import os

from pybuild import BAZEL_VERSION
from pybuild.workspace import CHOICE_VARIABLE, RC_NAMES, SYSTEM_RC, StartupError

NAME = RC_NAMES[0]
_IF_VERSION = "try-import-if-bazel-version"
_IMPORTS = ("import", "try-import", _IF_VERSION)
# The orders of two versions that each accepts.
_COMPARISONS = {"<": (-1,), "<=": (-1, 0), "==": (0,), "!=": (-1, 1), ">=": (0, 1), ">": (1,), "~": (0, 1)}


class Line:
    def __init__(self, words: list[str], path: str, number: int, is_bazels: bool) -> None:
        # Such as "build" or "build:asan".
        self.section = words[0]
        self.words = words[1:]
        self.path, self.number = path, number
        # Whether it was written for Bazel, and so may have flags that pybuild lacks.
        self.is_bazels = is_bazels
        # Whether Bazel applies it to every workspace, and nobody has pointed pybuild to it.
        self.is_ambient = False


class RcFiles:
    """The lines of the system's file, the workspace's, the user's and `--bazelrc`'s, in that order."""

    def __init__(self, workspace: str | None, only_startup: bool = False) -> None:
        """With `only_startup`, the lines of commands may be left out."""
        self._workspace = workspace or ""
        self._starts = ("startup", *_IMPORTS) if only_startup else ""
        self.lines: list[Line] = []
        # Reading goes on after one, since the other lines may say where to report it.
        self.mistakes: list[StartupError] = []
        # Every file that was read or looked for.
        self.paths: list[str] = []
        # Ambient files that the workspace's .pybuildrc hides.
        self.hidden: list[str] = []
        self.user_has_own = False
        # The device and inode of each file that was read.
        self._read: set[tuple[int, ...]] = set()
        choice = os.environ.get(CHOICE_VARIABLE, "").splitlines()
        if not is_on("ignore_all_rc_files", choice, False):
            self._read_all(choice, only_startup)

    def _read_all(self, choice: list[str], only_startup: bool) -> None:
        own = [f"{self._workspace}/{name}" for name in RC_NAMES] if self._workspace else []
        self.paths += own
        own = list(filter(os.path.isfile, own))[:1]
        users = os.path.expanduser(f"~/{NAME}")
        named = [word.partition("=")[2] for word in choice if word.startswith("--bazelrc=")]
        # These come first, since they may import an ambient file, or turn one off.
        of_workspace = self._lines_of(own if is_on("workspace_rc", choice) else [])
        of_user = self._lines_of([users] if is_on("home_rc", choice) else [])
        of_flags = self._lines_of(self._required(named, "--bazelrc"))

        startup = (line for line in (*of_workspace, *of_user) if line.section == "startup")
        choice = [word for line in startup if not line.is_bazels for word in line.words] + choice
        system = [SYSTEM_RC] if is_on("system_rc", choice) else []
        home = [os.path.expanduser("~/.bazelrc")] if is_on("home_rc", choice) else []
        listed = [os.path.abspath(path) for path in os.environ.get("BAZELRC", "").split(",") if path]
        if self._workspace and not (own and own[0].endswith(NAME)):
            before = self._lines_of(system)
            after = self._lines_of(home + self._required(listed, "BAZELRC"))
            for line in (*before, *after):
                line.is_ambient = True
            of_workspace = [*before, *of_workspace, *after]
        elif self._workspace and not only_startup:
            self.user_has_own = os.path.isfile(users)
            self.hidden = list(filter(self._is_unread, (*system, *home, *listed)))
        self.lines = [*of_workspace, *of_user, *of_flags]

    def _required(self, paths: list[str], source: str) -> list[str]:
        """As in Bazel, /dev/null ends the list."""
        paths = paths[: paths.index(os.devnull)] if os.devnull in paths else paths
        absent = (path for path in paths if not os.path.isfile(path))
        self.mistakes += (StartupError(f"{source} names {path}, which is no file") for path in absent)
        return paths

    def _is_unread(self, path: str) -> bool:
        return os.path.isfile(path) and os.stat(path)[1:3] not in self._read

    def _lines_of(self, paths: list[str]) -> list[Line]:
        self.paths += paths
        return [
            line
            for path in paths
            if self._is_unread(path)
            for line in self._parsed(path, (), not path.endswith(NAME[1:]))
        ]

    def _parsed(self, path: str, importers: tuple[str, ...], is_bazels: bool) -> list[Line]:
        try:
            # The codec that drops a byte order mark would take an import.
            with open(path, encoding="utf-8", errors="surrogateescape") as file:
                texts = file.read().removeprefix("\ufeff").split("\n")
            self._read.add(os.stat(path)[1:3])
        except OSError as error:
            self.mistakes.append(StartupError(f"cannot read this file: {error}", path))
            return []
        lines, pending = [], ""
        for number, text in enumerate([*texts, ""], 1):
            pending += text.rstrip()
            if pending.endswith("\\"):
                pending = pending[:-1]
                continue
            text, pending = pending.lstrip(), ""
            try:
                if text.startswith(self._starts) and (line := self._line(text, path, number, is_bazels)):
                    lines += self._imported(line, (*importers, path)) if line.section in _IMPORTS else [line]
            except StartupError as mistake:
                self.mistakes.append(mistake)
        return lines

    def _line(self, text: str, path: str, number: int, is_bazels: bool) -> Line | None:
        try:
            words = _split(text, is_bazels)
        except ValueError as error:
            raise StartupError(str(error).lower(), path, number) from None
        if not words:
            return None
        if "\0" in "".join(words):
            raise StartupError("this line has a NUL byte", path, number)
        if words[0].startswith("-"):
            hint = f"write 'build' before {words[0].partition('=')[0]}"
            raise StartupError("a line starts with a command", path, number, hint)
        return Line([word.replace("%workspace%", self._workspace) for word in words], path, number, is_bazels)

    def _imported(self, line: Line, importers: tuple[str, ...]) -> list[Line]:
        words = list(filter(None, line.words))
        if line.section == _IF_VERSION:
            if len(words) != 2 or (holds := _version_is(words[0])) is None:
                message = f"{_IF_VERSION} takes a condition, such as >=9.0.0 or ~8.1, and a file"
                raise StartupError(message, line.path, line.number)
            if not holds:
                return []
            words = words[1:]
        name = " ".join(words) if line.is_bazels else os.path.expanduser(" ".join(words))
        # Bazel starts from the working directory, which is most often the workspace.
        folders = [os.path.dirname(line.path), *((os.getcwd(), self._workspace) if line.is_bazels else ())]
        places = list(dict.fromkeys(os.path.abspath(os.path.join(folder, name)) for folder in folders))
        self.paths += places
        found = list(filter(os.path.isfile, places))
        path = next((each for each in found if each not in importers), (found or places)[0])
        if path in importers:
            raise StartupError(f"{path} imports itself", line.path, line.number)
        if os.path.isfile(path):
            return self._parsed(path, importers, line.is_bazels or path.endswith("bazelrc"))
        if line.section == "import":
            raise StartupError(f"there is no file {path}", line.path, line.number)
        return []


def is_on(switch: str, words: list[str], default: bool = True) -> bool:
    given = [word == f"--{switch}" for word in words if word in (f"--{switch}", f"--no{switch}")]
    return given[-1] if given else default


def _split(text: str, is_bazels: bool) -> list[str]:
    """Raises ValueError."""
    plain = text.partition("#")[0]
    if not any(mark in plain for mark in "'\"\\"):
        return plain.split()
    if not is_bazels:
        import shlex

        return shlex.split(text, comments=True)
    # To Bazel a backslash escapes inside any quotes too, and the end of the line closes them.
    words, quote, characters, is_between = list[str](), "", iter(text), True
    for character in characters:
        if not quote and character == "#":
            break
        if not quote and character.isspace():
            is_between = True
            continue
        if is_between:
            words.append("")
        is_between = False
        if character == "\\":
            words[-1] += next(characters, "")
        elif character == quote or (not quote and character in "'\""):
            quote = "" if quote else character
        else:
            words[-1] += character
    return words


def _version_is(condition: str) -> bool | None:
    """None if it is no condition."""
    version = condition.lstrip("<>=!~")
    operator = condition.removesuffix(version)
    release, is_prerelease, _ = version.partition("+")[0].partition("-")
    parts = release.split(".")
    if operator not in _COMPARISONS or len(parts) > 3 or not all(map(str.isdecimal, parts)):
        return None
    ours = [*map(int, BAZEL_VERSION.split(".")), True]
    theirs = [*map(int, [*parts, "0", "0"][:3]), not is_prerelease]
    fixed = min(len(parts), 2) if operator == "~" else 0
    return (ours > theirs) - (ours < theirs) in _COMPARISONS[operator] and ours[:fixed] == theirs[:fixed]
