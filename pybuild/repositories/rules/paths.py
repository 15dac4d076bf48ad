"""Paths, as a rule or an extension sees them. Each look outside its folder is recorded by the engine."""

import os
from collections.abc import Callable
from typing import NamedTuple

from pybuild.api.label import Label
from pybuild.engine.files import Files
from pybuild.errors import UserError
from pybuild.repositories.rules.folder import Folder, as_user_error
from pybuild.starlark.host import HostObject

# How a rule reaches another repository by its exec path, since Bazel has them all in one folder.
_EXTERNAL = "../../external"
# Nothing can be below it.
_NOWHERE = os.devnull


class Siblings(NamedTuple):
    """What a repository rule knows of the names in that folder."""

    own_name: str
    is_declared: Callable[[str], bool]


class Path(HostObject):
    starlark_type = "path"
    fields = ("basename", "dirname", "exists", "is_dir", "realpath")
    methods = ("get_child", "readdir")

    def __init__(self, paths: "Paths", text: str) -> None:
        self._paths = paths
        self.text = text
        self.basename = os.path.basename(text)

    @property
    def dirname(self) -> "Path | None":
        return None if self.text == "/" else self._paths.at(os.path.dirname(self.text))

    @property
    def exists(self) -> bool:
        self._paths.note(self.text, self._paths.files.kind)
        return os.path.exists(self.text)

    @property
    def is_dir(self) -> bool:
        return self.exists and os.path.isdir(self.text)

    @property
    def realpath(self) -> "Path":
        if not self.exists:
            raise UserError(f"{self.text} does not exist")
        self._paths.note(self.text, self._paths.files.real_path)
        return self._paths.at(os.path.realpath(self.text))

    def get_child(self, *relative_paths: str) -> "Path":
        return self._paths.child(self.text, relative_paths)

    def readdir(self, *, watch: str = "auto") -> list["Path"]:
        self._paths.note(self.text, self._paths.files.names, watch)
        with as_user_error():
            return [self._paths.at(os.path.join(self.text, name)) for name in sorted(os.listdir(self.text))]

    def handle_prefix(self) -> str:
        return f"P{self.text}"

    def starlark_str(self) -> str:
        return self.text

    def starlark_repr(self) -> str:
        return f'"{self.text}"'


Place = str | Label | Path


class Paths:
    def __init__(
        self, folder: Folder, files: Files, locate: Callable[[Label], str], siblings: Siblings | None
    ) -> None:
        self._folder = folder
        self.files = files
        self._locate = locate
        self._siblings = siblings
        # Starlark compares host objects by identity.
        self._known: dict[str, Path] = {}

    def at(self, text: str) -> Path:
        text = os.path.normpath(text)
        return self._known.get(text) or self._known.setdefault(text, Path(self, text))

    def find(self, place: Place) -> Path:
        """Unlike `resolve`, it can name a file of a repository that does not exist."""
        other = self._in_bazels_layout(place) if isinstance(place, str) else None
        if other and self._siblings and not self._siblings.is_declared(other.repo_name):
            return self.at(f"{_NOWHERE}/external/{other.repo_name}/{other.name}")
        return self.at(self.resolve(place))

    def child(self, parent: str, names: tuple[str, ...]) -> Path:
        path = os.path.normpath(os.path.join(parent, *names))
        external = os.path.normpath(f"{self._folder.path}/{_EXTERNAL}")
        # Only a path that enters it from above: a repository may be called `external`.
        if path.startswith(external + "/") and f"{external}/".startswith(parent + "/"):
            return self.find(_EXTERNAL + path.removeprefix(external))
        return self.at(path)

    def resolve(self, place: Place, watch: str = "auto") -> str:
        if isinstance(place, Label):
            path = self._locate(place)
            # It may be on its way to a program, and nobody can tell what that reads.
            self.note(path, self.files.digest, watch)
            return path
        if isinstance(place, Path):
            return place.text
        if "\0" in place:
            raise UserError("a path cannot hold a NUL character")
        if other := self._in_bazels_layout(place):
            if not self._siblings or other.repo_name != self._siblings.own_name:
                return self.resolve(other, watch)
            place = other.name
        return os.path.normpath(os.path.join(self._folder.path, place))

    def _in_bazels_layout(self, text: str) -> Label | None:
        before, found, rest = os.path.normpath(text).partition(_EXTERNAL + "/")
        name, _, inner = rest.partition("/")
        return Label(name, "", inner or ".") if found and not before else None

    def to_read(self, place: Place, watch: str = "auto") -> str:
        """The path of a file whose content counts."""
        path = self.resolve(place, watch)
        self.note(path, self.files.digest, watch)
        return path

    def content(self, place: Place, watch: str) -> bytes:
        with as_user_error(), open(self.to_read(place, watch), "rb") as file:
            return file.read()

    def note(self, path: str, look: Callable[[str], object], watch: str = "auto") -> None:
        """Makes a look at `path` one of the things that were read."""
        if watch not in ("auto", "yes", "no"):
            raise UserError(f"'watch' must be 'auto', 'yes' or 'no', not '{watch}'")
        if watch != "no" and not self._folder.holds(real := os.path.realpath(path)):
            outside = self._folder.way_out(path)
            # They differ after a `..` in a link.
            look(outside if os.path.realpath(outside) == real else real)
