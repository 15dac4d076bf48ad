"""What kind of repository a canonical name stands for. No other module reads or writes its `+` and `~`."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from pybuild.errors import UserError


class Undeclared(UserError):
    """Nothing declares a repository of this canonical name."""


@dataclass(frozen=True)
class Main:
    pass


@dataclass(frozen=True)
class BuiltIn:
    """@pybuild, a stand-in such as @rules_cc, or a pinned toolchain."""

    name: str


@dataclass(frozen=True)
class OfModule:
    name: str


@dataclass(frozen=True)
class OfRule:
    """Declared by a call of a repository rule: in the module file of `owner`, or in WORKSPACE."""

    owner: str
    name: str


@dataclass(frozen=True)
class OfExtension:
    # The repository that has the extension's file.
    owner: str
    extension: str
    name: str


@dataclass(frozen=True)
class Part:
    """No file declares it: a repository that serves @pybuild's Python rules, or a wheel of a hub."""

    owner: str
    name: str


@dataclass(frozen=True)
class Unknown:
    """A name that means nothing to the repository that used it, which is an error only once it is needed."""

    name: str
    viewer: str


RepositoryId = Main | BuiltIn | OfModule | OfRule | OfExtension | Part | Unknown

LLVM_PROJECT = "llvm-project"
# By convention LLVM's sources have this name, and a rule of theirs makes the other repository of them.
LLVM_SOURCES = "llvm-raw"

_OF_EXTENSION = re.compile(r"(?:(.+)\+)?\+([^+]+)\+([^+]+)")
_PART = re.compile(r"(pybuild|pybuild\+[^+]+|rules_python\+\+pip\+[^+]+)\+([^+]+)")


def spelled(repository: OfExtension | Part | Unknown) -> str:
    """The canonical name of a kind that collides with no other, and so needs no namer."""
    if isinstance(repository, OfExtension):
        return f"{repository.owner and repository.owner + '+'}+{repository.extension}+{repository.name}"
    if isinstance(repository, Part):
        return f"{repository.owner}+{repository.name}"
    return f"{repository.name}~{repository.viewer}"


def own_name(canonical: str) -> str:
    """The name that a repository's declaration gives it."""
    return canonical.rpartition("+")[2]


def without_mark(name: str) -> str:
    """pybuild's name for a module that Bazel calls `name+` or `name~`."""
    return name.rstrip("+~")


def is_pybuilds(canonical: str) -> bool:
    """Whether it only serves @pybuild's Python rules."""
    return canonical.startswith("pybuild+")


def is_llvm_project(canonical: str) -> bool:
    return own_name(without_mark(canonical)) in (LLVM_PROJECT, LLVM_SOURCES)


def bazel_spellings(repository: OfModule | OfRule, rule: str = "", position: int = 0) -> list[str]:
    """Its canonical names in Bazel 9, and in Bazel 8, which has the rule's `position` for its name."""
    if isinstance(repository, OfModule):
        return [f"{repository.name}+"]
    owner = repository.owner and f"{without_mark(repository.owner)}+"
    return [
        f"{owner}+{part}+{repository.name}"
        for part in (rule, f"_repo_rules{position + 1 if position else ''}")
    ]


def label_expression(name: str) -> str:
    """A regular expression for the start of the labels of any repository that was declared as `name`."""
    return f"^@([^/]*[@+])?{re.escape(without_mark(name))}\\+?//"


@dataclass(frozen=True)
class Namer:
    """Names the repositories of a WORKSPACE file, and what Bzlmod has in common with that."""

    # The built-in repositories. A declaration cannot take the name of one that pybuild ships as a folder.
    shipped: Collection[str]
    toolchains: Collection[str]

    def is_built_in(self, name: str) -> bool:
        return name in self.shipped or name in self.toolchains

    def of_rule(self, owner: str, name: str) -> str:
        is_plain = name in self.shipped or not (owner or name in self.toolchains)
        return name if is_plain else f"{owner}+{name}"

    def identify(self, canonical: str) -> RepositoryId:
        name, unknown, viewer = canonical.partition("~")
        if unknown:
            return Unknown(name, viewer)
        if part := _PART.fullmatch(canonical):
            return Part(*part.groups())
        if self.is_built_in(canonical):
            return BuiltIn(canonical)
        return self._declared(canonical) if canonical else Main()

    def _declared(self, canonical: str) -> RepositoryId:
        return OfRule("", canonical.removeprefix("+"))


@dataclass(frozen=True)
class BzlmodNamer(Namer):
    """A module has its own name, and gains a `+` where the root has taken that for something else."""

    root: str
    # The names that the root gives to repositories of rules and extensions.
    made: Collection[str]
    # The modules that the root takes from no registry. One may well be unrelated to a toolchain of its name.
    supplied: Collection[str]

    def of_module(self, name: str) -> str:
        taken = self.supplied if name in self.toolchains else () if name in self.shipped else self.made
        return "" if name == self.root else f"{name}+" if name in taken else name

    def _declared(self, canonical: str) -> RepositoryId:
        if parts := _OF_EXTENSION.fullmatch(canonical):
            return OfExtension(*parts.groups(""))
        owner, plus, name = canonical.rpartition("+")
        return OfRule(owner, name) if name and (plus or name in self.made) else OfModule(name or owner)
