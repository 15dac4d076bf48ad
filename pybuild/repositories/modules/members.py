"""The modules of the graph, by canonical name."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from pybuild.api.label import LabelParser
from pybuild.engine.memo import memoized
from pybuild.repositories import ids
from pybuild.repositories.modules.declarations import Call, Module
from pybuild.repositories.modules.root import Names, Root
from pybuild.repositories.services import Services

if TYPE_CHECKING:
    from pybuild.repositories.modules.resolver import Resolver


class Members:
    def __init__(self, services: Services, root: Root, canonical_name: Callable[[str, str], str]) -> None:
        """`canonical_name` is for the labels that module files hold."""
        self._services = services
        self._engine = services.engine
        self.root = root
        self.canonical_name = canonical_name

    @functools.cached_property
    def resolver(self) -> "Resolver":
        from pybuild.repositories.modules.resolver import Resolver  # For start-up time.

        return Resolver(self._services, self.root, LabelParser("", "", self.canonical_name))

    @memoized
    def module(self, canonical: str) -> Module | None:
        """None for a repository that is no module."""
        if not canonical:
            return self.root.module()
        if self.root.is_prebuilt(canonical):
            return None
        if self.root.reads_override(canonical):
            module = self.root.read(self.root.overrides()[canonical])
            return None if module == Module() else module
        repository = self.root.namer().identify(canonical)
        return self.resolver.module(repository.name) if isinstance(repository, ids.OfModule) else None

    def owner(self, canonical: str) -> str:
        """The repository itself, unless another module declares it or has its extension."""
        repository = self.root.namer().identify(canonical)
        if isinstance(repository, ids.OfRule | ids.OfExtension | ids.Part) and not self.module(canonical):
            return self.owner(repository.owner)
        return canonical

    def modules(self, follow: Callable[[str], bool] = lambda name: True) -> list[str]:
        """The root and the modules that it reaches through those that `follow` accepts, nearest first."""
        reached = [""]
        for owner in reached:
            for asked in (self.module(owner) or Module()).dependencies.values():
                canonical = self.root.namer().of_module(asked.name)
                if canonical not in reached and not self.root.provides(asked.name) and follow(asked.name):
                    reached += [canonical] if self.module(canonical) else []
        return reached

    def is_local(self, name: str) -> bool:
        """Whether the root or a flag takes a module's files from a folder."""
        call = self.root.module().overrides.get(name)
        is_given = self.root.namer().of_module(name) in self.root.overrides()
        return is_given or bool(call and call.function == "local_path_override")

    @memoized
    def names(self, canonical: str) -> Names:
        return self.root.names(self.module(canonical) or Module(), canonical)

    def tags(self, canonical: str, repository: str, extension: str) -> list[Call]:
        """Those that a module gives to the extension of that name in a built-in repository."""
        return [
            tag
            for used, usage in self.names(canonical).usages
            if (used.file.repo_name, used.name) == (repository, extension)
            for tag in usage.tags
        ]
