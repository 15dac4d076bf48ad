"""The repositories of a workspace: what each calls the others, and where each comes from.

`Bzlmod` or `WorkspaceFile` has the answer, by the kind of workspace. Here is what holds for both.
"""

import functools
import os
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from pybuild.api.label import LabelParser
from pybuild.engine.memo import Cycle, function_of, memoized
from pybuild.errors import UserError
from pybuild.repositories import ids
from pybuild.repositories.modules.bzlmod import Bzlmod
from pybuild.repositories.modules.declarations import Call, Declared, Dependency, Module, Registration
from pybuild.repositories.modules.members import Members
from pybuild.repositories.modules.root import Root
from pybuild.repositories.services import Services
from pybuild.repositories.source import Local

if TYPE_CHECKING:
    from pybuild.repositories.modules.workspace_file import WorkspaceFile

_PACKAGE_RULES = "@@pybuild//rules/packages:repositories.bzl"


class ModuleGraph:
    def __init__(self, services: Services, toolchains: Collection[str]) -> None:
        self._services = services
        self._engine = services.engine
        root = Root(services, toolchains)
        self.root, self.overrides = root.module, root.overrides
        self.reads_workspace_file, self.is_prebuilt = root.reads_workspace_file, root.is_prebuilt
        self.members = Members(services, root, self.canonical_name)
        self._bzlmod = Bzlmod(services, self.members)
        self.made_by = self._bzlmod.made_by
        # All that loading and analysis ask of it.
        asked = map(
            function_of,
            (
                self._name,
                self._is_declared,
                self.mapping,
                self.name_and_version,
                self.toolchains,
                self.targets,
                self.bazel_names,
            ),
        )
        self.facts = {function.__name__.lstrip("_"): function for function in asked}

    def canonical_name(self, apparent: str, seen_from: str) -> str:
        """`origin` explains a name that means nothing."""
        try:
            return self._name(apparent, seen_from)
        except Cycle:
            if not self.reads_workspace_file():
                raise
            # The search of WORKSPACE for this name has come to a use of it, so it is not declared above.
            return apparent

    @memoized
    def origin(self, canonical: str) -> Local | Dependency | Declared | ids.BuiltIn:
        """The last is for a pinned toolchain."""
        if not canonical:
            # A mistake in the root's file is shown by every command.
            self.mapping("")
            return Local(self._services.workspace)
        if folder := self.overrides().get(canonical):
            if not self._services.files.kind(folder) or not os.path.isdir(folder):
                raise UserError(f"--override_repository: {folder}, given for @{canonical}, is not a folder")
            return Local(folder)
        match self.identify(canonical):
            case ids.BuiltIn(name) as built_in:
                folder = self._services.builtin.get(name)
                return Local(folder) if folder else built_in
            case ids.Part("pybuild", name):
                return Declared(Call("python_repository", {"what": name}, None, _PACKAGE_RULES), "pybuild")
            case ids.Part(owner, name) if isinstance(hub := self.origin(owner), Declared):
                return hub._replace(call=hub.call._replace(attributes={**hub.call.attributes, "part": name}))
        return self._scheme().declaration(canonical)

    def is_declared(self, canonical: str) -> bool:
        try:
            return self._is_declared(canonical)
        except Cycle:
            # Fetching it says what is wrong.
            return True

    def identify(self, canonical: str) -> ids.RepositoryId:
        return self._scheme().namer().identify(canonical)

    def parser(self, declared: Declared, canonical: str) -> LabelParser:
        """Reads the labels in the call that declares a repository, which has the names of that repository."""
        return LabelParser(
            declared.owner, declared.package, lambda name, _: self.canonical_name(name, canonical)
        )

    @memoized
    def mapping(self, canonical: str) -> Mapping[str, str]:
        """The names that a repository declares, and the canonical name of each."""
        return self._scheme().mapping(canonical)

    @memoized
    def name_and_version(self, canonical: str) -> tuple[str, str] | None:
        """Those of the module that is this repository, or that declares it."""
        module = self._scheme().module(canonical)
        return (module.name, module.version) if module else None

    @memoized
    def toolchains(self, defining: str, position: int) -> list[Registration] | None:
        """What one module registers that may serve a type of the repository `defining`; None after the last.

        The root has position 0. Ask in order, and no further than needed: each may take a look at a registry.
        """
        return self._scheme().toolchains(defining, position)

    @memoized
    def targets(self) -> list[str]:
        return self.root().targets

    @memoized
    def bazel_names(self, canonical: str) -> list[str]:
        """Bazel's canonical names for it, which scripts spell out to find it among runfiles."""
        return [] if self.reads_workspace_file() else self._bzlmod.bazel_names(canonical)

    def start_of_workspace_file(self) -> Module:
        """What WORKSPACE declares before it needs a repository, also where MODULE.bazel is read instead."""
        return self._workspace_file.module("") or Module()

    def named_repositories(self) -> list[str]:
        """The canonical name of each repository that a module, or WORKSPACE, declares or imports."""
        return list(dict.fromkeys(self.canonical_name(*each) for each in self._scheme().named_repositories()))

    def flag_aliases(self) -> dict[str, str]:
        """The label of each short name. Only local modules count, so a mistyped flag asks no registry."""
        return {
            name: LabelParser(owner, "", self.canonical_name).parse(label).starlark_str()
            for owner in reversed(self.members.modules(self.members.is_local))
            if (module := self.members.module(owner))
            for name, label in module.flag_aliases.items()
        }

    def _scheme(self) -> "Bzlmod | WorkspaceFile":
        return self._workspace_file if self.reads_workspace_file() else self._bzlmod

    @functools.cached_property
    def _workspace_file(self) -> "WorkspaceFile":
        from pybuild.repositories.modules.workspace_file import WorkspaceFile  # For start-up time.

        return WorkspaceFile(self._services, self.members.root, self.canonical_name)

    @memoized
    def _is_declared(self, canonical: str) -> bool:
        try:
            return self.is_prebuilt(canonical) or self.origin(canonical) is not None
        except ids.Undeclared:
            return False

    @memoized
    def _name(self, apparent: str, seen_from: str) -> str:
        return self._scheme().canonical_name(apparent, seen_from)
