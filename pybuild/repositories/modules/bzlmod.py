"""What a name means in a workspace of modules, and what declares each repository."""

import contextlib
from collections.abc import Mapping

from pybuild.engine.memo import memoized
from pybuild.errors import UserError, did_you_mean
from pybuild.repositories import ids
from pybuild.repositories.modules.declarations import Declared, Dependency, Module
from pybuild.repositories.modules.extensions import Extensions
from pybuild.repositories.modules.members import Members
from pybuild.repositories.modules.toolchains import Toolchains
from pybuild.repositories.services import Services


class Bzlmod:
    def __init__(self, services: Services, members: Members) -> None:
        self._engine = services.engine
        self._members = members
        self._root = members.root
        self._extensions = Extensions(services, members)
        self.made_by = self._extensions.result
        self.namer = members.root.namer
        self.toolchains = Toolchains(services, members).registered

    def module(self, canonical: str) -> Module | None:
        return self._members.module(self._members.owner(canonical))

    def canonical_name(self, apparent: str, seen_from: str) -> str:
        mapping, namer = self.mapping(seen_from), self.namer()
        unknown = ids.spelled(ids.Unknown(apparent, seen_from))
        if apparent in mapping:
            # If versions cannot be selected, the module's first use says why.
            with contextlib.suppress(UserError):
                if self._shortfall(apparent, seen_from):
                    return unknown
            return mapping[apparent]
        if (seen_from, apparent) == ("bazel_tools", "com_google_protobuf"):
            return namer.of_module("protobuf")
        if not apparent or (apparent == namer.root and apparent in namer.shipped):
            return ""
        is_given = apparent in self._root.overrides() and apparent not in self.mapping("").values()
        is_everywhere = is_given or namer.is_built_in(apparent) or self._root.is_prebuilt(apparent)
        return apparent if is_everywhere else unknown

    @memoized
    def mapping(self, canonical: str) -> Mapping[str, str]:
        repository, is_overridden = self.namer().identify(canonical), canonical in self._root.overrides()
        if self._members.module(canonical):
            return self._root.replaced(self._members.names(canonical).mapping)
        if isinstance(repository, ids.BuiltIn) and not is_overridden:
            return {}
        inherited = self.mapping(getattr(repository, "owner", ""))
        if not isinstance(repository, ids.OfExtension):
            return inherited
        try:
            return {**inherited, **self._siblings(repository)}
        except UserError:
            # An override may be there because the extension fails.
            if is_overridden:
                return inherited
            raise

    def _siblings(self, repository: ids.OfExtension) -> dict[str, str]:
        extension, _ = self._extensions.find(repository.owner, repository.extension, repository.name)
        names = [name for name in self._extensions.result(extension) if name not in self.namer().shipped]
        names += (
            name
            for used, usage in self._members.names("").usages
            if used == extension
            for name in usage.replaced
        )
        return self._root.replaced({name: extension.canonical(name) for name in names})

    def declaration(self, canonical: str) -> Dependency | Declared:
        match self.namer().identify(canonical):
            case ids.Unknown(apparent, viewer):
                raise self._shortfall(apparent, viewer) or self._invisible(apparent, viewer)
            case ids.OfExtension(owner, extension, name):
                return self._extensions.declaration(owner, extension, name)
            case ids.OfRule(owner, name):
                if call := (self._members.module(owner) or Module()).repositories.get(name):
                    return Declared(call, owner)
            case ids.OfModule(name) if self.namer().of_module(name) == canonical:
                asked = (each for each in self._root.module().dependencies.values() if each.name == name)
                if request := next(asked, None) or self._members.resolver.request(name):
                    return request
        raise ids.Undeclared(f"there is no repository with the canonical name '@@{canonical}'")

    def bazel_names(self, canonical: str) -> list[str]:
        repository = self.namer().identify(canonical)
        if isinstance(repository, ids.OfModule):
            return ids.bazel_spellings(repository)
        if not isinstance(repository, ids.OfRule):
            return []
        calls = (self._members.module(repository.owner) or Module()).repositories
        if not (call := calls.get(repository.name)):
            return []
        rules = list(dict.fromkeys((each.file, each.function) for each in calls.values()))
        return ids.bazel_spellings(repository, call.function, rules.index((call.file, call.function)))

    def named_repositories(self) -> list[tuple[str, str]]:
        return [(name, owner) for owner in self._members.modules() for name in self.mapping(owner)]

    def _shortfall(self, apparent: str, seen_from: str) -> UserError | None:
        module = self.module(seen_from) if seen_from and self._root.module().overrides else None
        request = module.dependencies.get(apparent) if module else None
        return request and self._members.resolver.shortfall(request)

    def _invisible(self, apparent: str, viewer: str) -> UserError:
        mapping, namer = self.mapping(viewer), self.namer()
        place = f"@{viewer}" if viewer else "the main repository"
        if apparent == ids.LLVM_PROJECT:
            hint = "--prebuilt_llvm_project gives every repository one, from an LLVM that is already built"
            return UserError(f"no repository '@{apparent}' is visible from {place}", hint=hint)
        renamed = [f"the module is called '@{name}' there" for name in mapping if mapping[name] == apparent]
        return UserError(
            f"no repository '@{apparent}' is visible from {place}",
            hint=next(iter(renamed), None)
            or did_you_mean(apparent, [*mapping, *namer.shipped, *namer.toolchains])
            or "declare it in MODULE.bazel",
        )
