"""Labels: the names of targets."""

import re
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import ClassVar, NamedTuple

from pybuild.errors import UserError
from pybuild.starlark import layout
from pybuild.starlark.host import HostObject

_LABEL = re.compile(r"(?:(@@?)([\w.+~-]*))?(?://([^:]*))?(?::(.*))?", re.DOTALL)
_BAD_CHARACTER = re.compile(r"[\x00-\x1f\x7f:\\\ud800-\udfff]")
_BAD_SEGMENT = re.compile(r"(?:^|/)\.{0,2}(?:/|$)")
# Most paths are so, and one match is quicker than those two searches.
is_plain_path = re.compile(r"[\w+-][\w.+-]*+(?:/[\w+-][\w.+-]*+)*+", re.ASCII).fullmatch


class Label(HostObject):
    """Interned, so equal labels are one object. The main repository is named ""."""

    __slots__ = ("name", "package", "repo_name")
    starlark_type = "Label"
    fields = ("name", "package", "repo_name", "workspace_name", "workspace_root")
    methods = ("relative", "same_package_label")
    # By repository and package, and then by name.
    _interned: ClassVar[defaultdict[tuple[str, str], dict[str, "Label"]]] = defaultdict(dict)

    name: str
    package: str
    repo_name: str

    def __new__(cls, repo_name: str, package: str, name: str) -> "Label":
        neighbours = cls._interned[repo_name, package]
        label = neighbours.get(name)
        if label is None:
            check_path("package name", package)
            if name != ".":
                check_path("target name", name)
            if not name:
                raise UserError("a target's name cannot be empty")
            label = neighbours[name] = super().__new__(cls)
            label.repo_name, label.package, label.name = repo_name, sys.intern(package), name
        return label

    @property
    def workspace_name(self) -> str:
        return self.repo_name

    @property
    def workspace_root(self) -> str:
        return f"external/{self.repo_name}" if self.repo_name else ""

    @property
    def folder(self) -> str:
        """The package's folder, relative to the execution root."""
        return join(self.workspace_root, self.package)

    def relative(self, relName: str) -> "Label":
        return LabelParser(self.repo_name, self.package).parse(relName)

    def same_package_label(self, target_name: str) -> "Label":
        return Label(self.repo_name, self.package, target_name)

    def shares_package_with(self, other: "Label") -> bool:
        return self.package == other.package and self.repo_name == other.repo_name

    def __lt__(self, other: "Label") -> bool:
        return self.handle_prefix() < other.handle_prefix()

    def __str__(self) -> str:
        return f"{'@' if self.repo_name else ''}{self.repo_name}//{self.package}:{self.name}"

    __repr__ = __str__

    def handle_prefix(self) -> str:
        return layout.LABEL.prefix(self.repo_name, self.package, self.name)

    def starlark_str(self) -> str:
        return f"@@{self.repo_name}//{self.package}:{self.name}"

    def starlark_print(self) -> str:
        return str(self)

    def starlark_repr(self) -> str:
        return f'Label("{"@" * bool(self.repo_name)}{self}")'


def join(folder: str, path: str) -> str:
    return f"{folder}/{path}" if folder and path else folder or path


def check_path(what: str, path: str) -> None:
    if is_plain_path(path):
        return
    if bad := _BAD_CHARACTER.search(path):
        raise UserError(f"invalid {what} {path!r}: it cannot hold {bad[0]!r}")
    if path and _BAD_SEGMENT.search(path):
        raise UserError(
            f"invalid {what} {path!r}: it must be a relative path with no '.', '..' or empty part"
        )


class LabelParser(NamedTuple):
    """Reads labels as they are meant in one package."""

    repo_name: str
    package: str
    # From the name that a repository has here, and this repository, to its own name.
    canonical: Callable[[str, str], str] = lambda apparent, _: apparent

    def parse(self, text: str | Label) -> Label:
        if isinstance(text, Label):
            return text
        if not text.startswith(("@", "//", ":")):
            if ":" in text:
                raise UserError(f"invalid label {text!r}", hint=f"a package starts with '//': '//{text}'")
            return Label(self.repo_name, self.package, text)
        match = _LABEL.fullmatch(text)
        if not match or (match[1] and match[3] is None and match[4] is not None):
            raise UserError(f"invalid label {text!r}", hint="a label looks like '@repo//package:name'")
        marker, repository, package, name = match.groups()
        if not marker:
            # These two packages do not exist; they mean the same in every repository.
            repo_name = "" if package in ("conditions", "visibility") else self.repo_name
        else:
            repo_name = (
                repository if marker == "@@" or not repository else self.canonical(repository, self.repo_name)
            )
        if package is None:
            return Label(repo_name, "", repository) if marker else Label(repo_name, self.package, name)
        return Label(repo_name, package, package.rpartition("/")[2] if name is None else name)
