"""Source files and generated files."""

from enum import Enum
from typing import Any

from pybuild.api.depset import EMPTY, Depset, depset
from pybuild.api.label import Label, join
from pybuild.errors import UserError
from pybuild.starlark import layout
from pybuild.starlark.host import HostObject, Namespace, name_of_type
from pybuild.store.installation import Installation

OUTPUT_ROOT = "pybuild-out"
# The main repository's folder among the runfiles.
MAIN_RUNFILES = "_main"


class Shape(Enum):
    FILE = "file"
    DIRECTORY = "directory"
    SYMLINK = "symlink"
    RUNFILES = "runfiles"


class File(HostObject):
    __slots__ = ("action", "installation", "origin", "owner", "path", "root_path", "shape")
    starlark_type = "File"
    fields = (
        "basename", "dirname", "extension", "in_installation", "is_directory", "is_source", "is_symlink",
        "owner", "path", "root", "short_path", "tree_relative_path",
    )  # fmt: skip

    def __init__(self, root_path: str, path: str, owner: Label, shape: Shape = Shape.FILE) -> None:
        """`path` is relative to the execution root. `root_path` starts it, and is "" for a source."""
        self.root_path = root_path
        self.path = path
        self.owner = owner
        self.shape = shape
        # Where a source is on disk.
        self.origin = ""
        # The toolchain that it is a part of, or a link into.
        self.installation: Installation | None = None
        # The action that makes it.
        self.action: Any = None

    @property
    def basename(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def dirname(self) -> str:
        return self.path.rpartition("/")[0] or "."

    @property
    def extension(self) -> str:
        _, dot, extension = self.basename.rpartition(".")
        return extension if dot else ""

    @property
    def in_installation(self) -> bool:
        return self.installation is not None

    @property
    def is_source(self) -> bool:
        return not self.root_path

    @property
    def is_directory(self) -> bool:
        return self.shape is Shape.DIRECTORY

    @property
    def is_symlink(self) -> bool:
        return self.shape is Shape.SYMLINK

    @property
    def root(self) -> Namespace:
        return root(self.root_path)

    @property
    def short_path(self) -> str:
        path = self.path[len(self.root_path) + 1 :] if self.root_path else self.path
        return "../" + path.removeprefix("external/") if self.owner.repo_name else path

    @property
    def runfiles_path(self) -> str:
        short = self.short_path
        return short.removeprefix("../") if self.owner.repo_name else f"{MAIN_RUNFILES}/{short}"

    @property
    def tree_relative_path(self) -> str:
        raise UserError("only a file from an expanded directory has a tree_relative_path")

    def on_disk(self, exec_root: str) -> str:
        return self.origin or f"{exec_root}/{self.path}"

    def handle_prefix(self) -> str:
        is_an_end = not self.owner.repo_name and self.root_path.isascii()
        start = len(self.root_path) + 1 if self.root_path else 0
        return layout.FILE.prefix(self.path, number=start if is_an_end else None)

    def starlark_repr(self) -> str:
        return f"<{'source' if self.is_source else 'generated'} file {self.short_path}>"


class TreeFile(File):
    """A file that was found in a generated directory."""

    __slots__ = ("_relative_path",)

    def __init__(self, directory: File, relative_path: str) -> None:
        super().__init__(directory.root_path, join(directory.path, relative_path), directory.owner)
        self._relative_path = relative_path

    @property
    def tree_relative_path(self) -> str:
        return self._relative_path


_roots: dict[str, Namespace] = {}


def root(path: str) -> Namespace:
    if path not in _roots:
        _roots[path] = Namespace("root", path=path)
    return _roots[path]


def file_set(what: str, files: list[File] | Depset | None) -> Depset:
    """The files as a depset that can be joined with any other."""
    if not isinstance(files, Depset):
        return depset(files) if files else EMPTY
    if files.element_type not in (File, None):
        raise UserError(
            f"'{what}' must hold Files, but this depset holds {name_of_type(files.element_type)}s"
        )
    return files
