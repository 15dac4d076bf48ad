"""What a MODULE.bazel file says, as plain values."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pybuild.api.label import Label
from pybuild.errors import Location, UserError
from pybuild.repositories import ids
from pybuild.starlark.host import type_name

# Reads a file that may change, given its absolute path. None means that it is absent.
Read = Callable[[str], bytes | None]

REGISTRY_OVERRIDES = ("single_version_override", "multiple_version_override")
_RULES = "@@bazel_tools//tools/build_defs/repo"
# The repository rules that `recipe` knows, and the file that each is loaded from.
FETCHING_RULES = {
    "http_archive": f"{_RULES}:http.bzl",
    "http_file": f"{_RULES}:http.bzl",
    "http_jar": f"{_RULES}:http.bzl",
    "git_repository": f"{_RULES}:git.bzl",
    "new_git_repository": f"{_RULES}:git.bzl",
    "local_repository": f"{_RULES}:local.bzl",
    "new_local_repository": f"{_RULES}:local.bzl",
}


class Dependency(NamedTuple):
    """A `bazel_dep`."""

    name: str
    version: str
    location: Location | None


class Call(NamedTuple):
    """An override, a tag or a repository rule. Its attributes are checked when they are needed."""

    function: str
    # Only what JSON can hold.
    attributes: Mapping[str, Any]
    location: Location | None
    # The label of the .bzl file that has a repository rule.
    file: str = ""
    dev_dependency: bool = False
    # Of a tag, among all those of its module.
    position: int = 0


class Declared(NamedTuple):
    """A repository that a rule makes, and the package that the call's labels start from."""

    call: Call
    owner: str
    package: str = ""


class Extension(NamedTuple):
    file: Label
    name: str

    def canonical(self, repository: str) -> str:
        """The canonical name of one of its repositories."""
        return ids.spelled(ids.OfExtension(self.file.repo_name, self.name, repository))

    def __str__(self) -> str:
        return f"the module extension '{self.name}' of {self.file}"


class Registration(NamedTuple):
    """A pattern of `register_toolchains`, or "" for all those of a module whose file is not at hand."""

    pattern: str
    owner: str
    # Otherwise it is passed over, since it would take a fetch that no target needs.
    is_at_hand: bool = True


class Import(NamedTuple):
    """A name in `use_repo`."""

    # What the extension calls the repository.
    name: str
    location: Location | None


@dataclass
class Usage:
    """A `use_extension`, and all that was done with it."""

    file: str
    name: str
    location: Location | None
    dev_dependency: bool
    isolate: bool
    tags: list[Call] = field(default_factory=list)
    # By the name that the module uses.
    imports: dict[str, Import] = field(default_factory=dict)
    # From a name that the extension's repositories use, to the root module's name for what it then means.
    replaced: dict[str, str] = field(default_factory=dict)


@dataclass
class Module:
    """One module file. Evaluation fills it in."""

    name: str = ""
    version: str = ""
    # What the module calls itself in labels.
    repo_name: str = ""
    # These two are keyed by the name that the module uses in labels.
    dependencies: dict[str, Dependency] = field(default_factory=dict)
    repositories: dict[str, Call] = field(default_factory=dict)
    usages: list[Usage] = field(default_factory=list)
    # Dependencies with `repo_name = None`, which only raise a version.
    constraints: list[Dependency] = field(default_factory=list)
    overrides: dict[str, Call] = field(default_factory=dict)
    toolchains: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    # From a short flag's name to the label of its build setting.
    flag_aliases: dict[str, str] = field(default_factory=dict)


def plain(value: Any) -> Any:
    """An attribute's value as JSON can hold it. A label becomes the text that means it everywhere."""
    if isinstance(value, Label):
        return value.starlark_str()
    if type(value) in (list, tuple):
        return [plain(item) for item in value]
    if type(value) is dict and all(isinstance(key, str | Label) for key in value):
        return {plain(key): plain(item) for key, item in value.items()}
    if value is None or isinstance(value, str | int):
        return value
    raise UserError(f"an attribute here cannot hold this {type_name(value)}")


def checked_repository_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9._-]*", name):
        raise UserError(f"{name!r} is not a valid repository name")
    return name
