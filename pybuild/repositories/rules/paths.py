"""Paths, as a rule or an extension sees them. Each look outside its folder is recorded by the engine."""

import os
import re
from collections.abc import Callable

from pybuild.api.label import Label
from pybuild.engine.files import Files
from pybuild.errors import UserError
from pybuild.repositories.rules.folder import Folder, as_user_error
from pybuild.starlark.host import HostObject

# How a rule reaches another repository by its exec path, since Bazel has them all in one folder.
_IN_BAZELS_LAYOUT = re.compile(r"\.\./\.\./external/([^/]+)(?:/(.+))?")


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
        return self._paths.at(os.path.join(self.text, *relative_paths))

    def readdir(self, *, watch: str = "auto") -> list["Path"]:
        self._paths.note(self.text, self._paths.files.names, watch)
        with as_user_error():
            return [self.get_child(name) for name in sorted(os.listdir(self.text))]

    def handle_prefix(self) -> str:
        return f"P{self.text}"

    def starlark_str(self) -> str:
        return self.text

    def starlark_repr(self) -> str:
        return f'"{self.text}"'


Place = str | Label | Path


class Paths:
    def __init__(self, folder: Folder, files: Files, locate: Callable[[Label], str]) -> None:
        self._folder = folder
        self.files = files
        self._locate = locate
        # Starlark compares host objects by identity.
        self._known: dict[str, Path] = {}

    def at(self, text: str) -> Path:
        text = os.path.normpath(text)
        return self._known.get(text) or self._known.setdefault(text, Path(self, text))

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
        if other := _IN_BAZELS_LAYOUT.fullmatch(os.path.normpath(place)):
            return self._locate(Label(other[1], "", other[2] or "."))
        return os.path.normpath(os.path.join(self._folder.path, place))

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
