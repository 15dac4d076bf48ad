"""The repositories of a workspace: what each calls the others, and where each comes from."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from pybuild.api.label import Label, LabelParser
from pybuild.engine.memo import Cycle
from pybuild.errors import UserError, did_you_mean
from pybuild.repositories.modules.declarations import (
    REGISTRY_OVERRIDES,
    Call,
    Declared,
    Dependency,
    Module,
    Usage,
)
from pybuild.repositories.services import Services

if TYPE_CHECKING:
    from pybuild.repositories.modules.extensions import Extensions
    from pybuild.repositories.modules.resolver import Resolver
    from pybuild.repositories.modules.workspace_file import WorkspaceFile

# Joins a name that means nothing to the repository that used it. No real name holds it.
_UNKNOWN = "~"
_GENERATED = re.compile(r"(?:([^~]+)\+)?\+([^+~]+)\+([^+~]+)")
_PACKAGE_RULES = "@@pybuild//rules/packages:repositories.bzl"

# A folder that is simply there ("" for a toolchain), a module, or the call of a rule.
Origin = str | Dependency | Declared


class Extension(NamedTuple):
    file: Label
    name: str

    def canonical(self, repository: str) -> str:
        """The canonical name of one of its repositories."""
        host = self.file.repo_name
        return f"{host}+{'+' if host else ''}{self.name}+{repository}"

    def __str__(self) -> str:
        return f"the module extension '{self.name}' of {self.file}"


class _Names(NamedTuple):
    """What a module file's names stand for, before the root has replaced any."""

    mapping: dict[str, str]
    usages: list[tuple[Extension, Usage]]


class ModuleGraph:
    """Canonical names are "" for the main repository, its own name for a module or for a repository that
    the root declares, `module+name` for one that another module declares, and `module++extension+name`
    for an extension's. A `+` marks the rest. Every answer is a value of the engine."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._engine = services.engine
        self._builtin = services.builtin
        services.inputs["name"] = self._canonical_name
        # All that loading and analysis ask of it.
        self.facts: dict[str, Callable[..., Any]] = {
            "name": self._canonical_name,
            "mapping": self._mapping,
            "module": self._name_and_version,
            "toolchains": self._toolchains,
            "targets": self._targets,
        }

    def canonical_name(self, apparent: str, seen_from: str) -> str:
        """`origin` explains a name that means nothing."""
        try:
            name: str = self._engine.get(self._canonical_name, apparent, seen_from)
        except Cycle:
            if not self.reads_workspace_file():
                raise
            # The search of WORKSPACE for this name has come to a use of it, so it is not declared above.
            return apparent
        return name

    def mapping(self, canonical: str) -> Mapping[str, str]:
        """The names that a repository declares, and the canonical name of each."""
        mapping: Mapping[str, str] = self._engine.get(self._mapping, canonical)
        return mapping

    def origin(self, canonical: str) -> Origin:
        origin: Origin = self._engine.get(self._origin, canonical)
        return origin

    def root(self) -> Module:
        module: Module = self._engine.get(self._root)
        return module

    def overrides(self) -> Mapping[str, str]:
        """The folders of --override_repository, by canonical name."""
        overrides: Mapping[str, str] = self._engine.get(self._overrides)
        return overrides

    def module(self, canonical: str) -> Module | None:
        """What the MODULE.bazel of a repository says, or that of the module that declares it."""
        if not canonical and self.reads_workspace_file():
            return self.workspace_file.start()
        module = self._own_module(canonical)
        owner = self._owner(canonical)
        return self.module(owner) if module is None and owner is not None else module

    def usages(self, canonical: str) -> list[tuple[Extension, Usage]]:
        return self._names(canonical).usages

    def parser(self, declared: Declared, canonical: str) -> LabelParser:
        """Reads the labels in the call that declares a repository, which has the names of that repository."""
        return LabelParser(
            declared.owner, declared.package, lambda name, _: self.canonical_name(name, canonical)
        )

    def file_reader(self, canonical: str) -> Callable[[str], bytes]:
        """Gives the content of a label that a module states."""
        return lambda label: self._services.content(
            LabelParser(canonical, "", self.canonical_name).parse(label)
        )

    def reads_workspace_file(self) -> bool:
        return bool(self._engine.get(self._reads_workspace_file))

    def provides(self, module: str) -> bool:
        """Whether a module is the main one or built in, and so is never looked up."""
        canonical = self.module_name(module)
        return not canonical or (canonical in self._builtin and canonical not in self.overrides())

    def module_name(self, name: str) -> str:
        root = self.root()
        if name == root.name:
            return ""
        if name in self._builtin:
            # A toolchain's short name may well be that of an unrelated module, which the root then supplies.
            override = root.overrides.get(name)
            is_unrelated = (
                not self._builtin[name] and override and override.function not in REGISTRY_OVERRIDES
            )
            return name + "+" if is_unrelated else name
        return name + "+" if root.makes(name) else name

    def modules(self, follow: Callable[[str], bool] = lambda name: True) -> list[str]:
        """The root and the modules that it reaches through those that `follow` accepts, nearest first."""
        reached = [""]
        for owner in reached:
            module = self._own_module(owner)
            for name in (dependency.name for dependency in module.dependencies.values()) if module else ():
                canonical = self.module_name(name)
                if canonical not in reached and not self.provides(name) and follow(name):
                    reached += [canonical] if self._own_module(canonical) else []
        return reached

    def toolchains(self, defining: str = "") -> list[tuple[str, str]]:
        """Each registered pattern, with the repository that it is relative to, best first.

        The root's come first, then those of local modules, then those of `defining`, the repository of the
        toolchain type being resolved. So the list never depends on what else was fetched.
        """
        patterns: list[tuple[str, str]] = self._engine.get(self._toolchains, defining)
        return patterns

    def targets(self) -> list[tuple[str, str]]:
        patterns: list[tuple[str, str]] = self._engine.get(self._targets)
        return patterns

    def name_and_version(self, canonical: str) -> tuple[str, str] | None:
        found: tuple[str, str] | None = self._engine.get(self._name_and_version, canonical)
        return found

    def _name_and_version(self, canonical: str) -> tuple[str, str] | None:
        module = self.module(canonical)
        return (module.name, module.version) if module else None

    def _toolchains(self, defining: str) -> list[tuple[str, str]]:
        if self.reads_workspace_file():
            return [(pattern, "") for pattern in self.workspace_file.whole().toolchains]
        found = [(pattern, "") for pattern in self.root().toolchains]
        local = self.modules(self._is_local)
        while self._own_module(defining) is None and (owner := self._owner(defining)) is not None:
            defining = owner
        for owner in dict.fromkeys([*local, defining]):
            module = self._own_module(owner) if owner else None
            for pattern in module.toolchains if module else ():
                named = re.match(r"@*([^/]*)", pattern)
                holder = self.canonical_name(named[1], owner) if named and named[1] else owner
                # A dependency's pattern must not bring in a repository that no target needs.
                at_hand = holder in (owner, *local, *self._builtin, *self.overrides())
                if at_hand or (owner == defining and self._owner(holder) == owner):
                    found.append((pattern, owner))
        return found

    def _targets(self) -> list[tuple[str, str]]:
        return [(pattern, "") for pattern in self.root().targets]

    @functools.cached_property
    def resolver(self) -> "Resolver":
        from pybuild.repositories.modules.resolver import Resolver

        return Resolver(self._services, self)

    @functools.cached_property
    def extensions(self) -> "Extensions":
        from pybuild.repositories.modules.extensions import Extensions

        return Extensions(self._services, self)

    @functools.cached_property
    def workspace_file(self) -> "WorkspaceFile":
        from pybuild.repositories.modules.workspace_file import WorkspaceFile

        return WorkspaceFile(self._services, self.canonical_name)

    def _is_local(self, module: str) -> bool:
        may_be = module in self.root().overrides or self.module_name(module) in self.overrides()
        return may_be and self.resolver.local_folder(module) is not None

    def _reads_workspace_file(self) -> bool:
        files, workspace = self._services.files, self._services.workspace
        if self._services.option("bzlmod") and files.read(f"{workspace}/MODULE.bazel") is not None:
            return False
        return any(files.kind(f"{workspace}/{name}") for name in ("WORKSPACE.bazel", "WORKSPACE"))

    def _root(self) -> Module:
        files, workspace = self._services.files, self._services.workspace
        source = files.read(f"{workspace}/MODULE.bazel")
        if self.reads_workspace_file() or not source or not source.strip():
            return Module()
        from pybuild.repositories.modules.module_file import evaluate_module

        return evaluate_module(source, "MODULE.bazel", workspace, files.read, root=True)

    def _overrides(self) -> dict[str, str]:
        """Bazel's canonical spellings of a module work too."""
        given, names = self._services.option("overrides"), self._root_mapping()
        return {
            names.get(name) or names.get(name.rstrip("+~")) or name.rstrip("+~"): to for name, to in given
        }

    def _own_module(self, canonical: str) -> Module | None:
        if not canonical:
            return self.root()
        if canonical in self.overrides():
            return self._engine.get(self._overriding_module, canonical)  # type: ignore[no-any-return]
        if canonical in self._builtin or self._owner(canonical) is not None or _UNKNOWN in canonical:
            return None
        return self.resolver.module(canonical.removesuffix("+"))

    def _overriding_module(self, canonical: str) -> Module | None:
        path = os.path.join(self.overrides()[canonical], "MODULE.bazel")
        if not (source := self._services.files.read(path)):
            return None
        from pybuild.repositories.modules.module_file import evaluate_module

        module = evaluate_module(source, path, os.path.dirname(path), self._services.files.read, root=False)
        return None if module == Module() else module

    def _owner(self, canonical: str) -> str | None:
        """For a repository that is no module: the one that declares it, or that has its extension."""
        if not canonical or canonical in self._builtin or _UNKNOWN in canonical:
            return None
        if generated := _GENERATED.fullmatch(canonical):
            return generated[1] or ""
        owner, plus, name = canonical.rpartition("+")
        if plus and name:
            return owner
        return "" if self.reads_workspace_file() or self.root().makes(canonical) else None

    def _names(self, canonical: str) -> _Names:
        names: _Names = self._engine.get(self._read_names, canonical)
        return names

    def _read_names(self, canonical: str) -> _Names:
        module = self._own_module(canonical) or Module()
        given = dict(self._services.option("overrides"))
        mapping = {module.repo_name: canonical} if module.repo_name else {}
        mapping |= {name: self.module_name(asked.name) for name, asked in module.dependencies.items()}
        mapping |= {name: self._repository_name(name, canonical) for name in module.repositories}

        def host(name: str, _: str) -> str:
            return mapping.get(
                name, name if name in self._builtin or name in given else name + _UNKNOWN + canonical
            )

        usages = []
        for usage in module.usages:
            try:
                extension = Extension(LabelParser(canonical, "", host).parse(usage.file), usage.name)
            except UserError as error:
                raise error.at(usage.location) from None
            usages.append((extension, usage))
            for name, imported in usage.imports.items():
                own = self._repository_name(name, canonical)
                if self._builtin.get(name) or (canonical and own in given):
                    mapping[name] = own
                elif _UNKNOWN in extension.file.repo_name:
                    mapping[name] = extension.file.repo_name
                else:
                    mapping[name] = extension.canonical(imported.name)
        return _Names(mapping, usages)

    def _replacements(self) -> dict[str, str]:
        """The repositories of extensions that the root puts others in the place of, for everyone."""
        names, given = self._names(""), dict(self._services.option("overrides"))
        replacements = {}
        for extension, usage in names.usages:
            for name in usage.imports.keys() & given.keys():
                replacements[extension.canonical(usage.imports[name].name)] = self._repository_name(name, "")
        for extension, usage in names.usages:
            for theirs, ours in usage.replaced.items():
                meant = names.mapping.get(ours, ours if ours in self._builtin else ours + _UNKNOWN)
                replacements[extension.canonical(theirs)] = replacements.get(meant, meant)
        return replacements

    def _replaced(self, mapping: Mapping[str, str]) -> dict[str, str]:
        replacements = self._engine.get(self._replacements)
        return {name: replacements.get(canonical, canonical) for name, canonical in mapping.items()}

    def _root_mapping(self) -> dict[str, str]:
        return self._replaced(self._names("").mapping)

    def _mapping(self, canonical: str) -> Mapping[str, str]:
        is_overridden = canonical in self.overrides()
        if canonical in self._builtin and not is_overridden:
            return {}
        if not canonical and self.reads_workspace_file():
            start = self.workspace_file.start()
            mapping = {name: self._repository_name(name, "") for name in start.repositories}
            return mapping | ({start.name: ""} if start.name else {})
        if self._own_module(canonical) is not None:
            return self._replaced(self._names(canonical).mapping)
        inherited = self.mapping(self._owner(canonical) or "")
        generated = _GENERATED.fullmatch(canonical)
        if not generated or is_overridden:
            return inherited
        extension = self.extensions.maker(generated[1] or "", generated[2], generated[3])
        injected = [name for used, usage in self.usages("") if used == extension for name in usage.replaced]
        siblings = [name for name in self.extensions.result(extension) if not self._builtin.get(name)]
        return {
            **inherited,
            **self._replaced({name: extension.canonical(name) for name in siblings + injected}),
        }

    def _canonical_name(self, apparent: str, seen_from: str) -> str:
        if self.reads_workspace_file():
            is_ours = seen_from in self._builtin and seen_from not in self.overrides()
            if is_ours or apparent == "bazel_tools" or apparent in self.overrides():
                return apparent
            return self.workspace_file.canonical_name(apparent, seen_from)
        mapping, overrides = self.mapping(seen_from), self.overrides()
        if apparent in mapping:
            # If versions cannot be selected, the module's first use says why.
            with contextlib.suppress(UserError):
                if self._shortfall(apparent, seen_from):
                    return apparent + _UNKNOWN + seen_from
            return mapping[apparent]
        if (seen_from, apparent) == ("bazel_tools", "com_google_protobuf"):
            return self.module_name("protobuf")
        if not apparent or (apparent == self.root().name and self._builtin.get(apparent)):
            return ""
        if apparent in self._builtin or (apparent in overrides and apparent not in self.mapping("").values()):
            return apparent
        return apparent + _UNKNOWN + seen_from

    def _shortfall(self, apparent: str, seen_from: str) -> UserError | None:
        module = self.module(seen_from) if seen_from and self.root().overrides else None
        request = module.dependencies.get(apparent) if module else None
        return request and self.resolver.shortfall(request)

    def _origin(self, canonical: str) -> Origin:
        if not canonical:
            # A mistake in the root's file is shown by every command.
            self.mapping("")
            return self._services.workspace
        if folder := self.overrides().get(canonical):
            if not self._services.files.kind(folder) or not os.path.isdir(folder):
                raise UserError(f"--override_repository: {folder}, given for @{canonical}, is not a folder")
            return folder
        if canonical in self._builtin:
            return self._builtin[canonical]
        if _UNKNOWN in canonical:
            apparent, _, viewer = canonical.partition(_UNKNOWN)
            raise self._shortfall(apparent, viewer) or self._invisible(apparent, viewer)
        if own := self._pybuilds_own(canonical):
            return own
        if self.reads_workspace_file():
            return self.workspace_file.declaration(canonical.removeprefix("+"))
        if generated := _GENERATED.fullmatch(canonical):
            return self.extensions.declaration(generated[1] or "", generated[2], generated[3])
        owner = self._owner(canonical)
        if owner is not None:
            module = self._own_module(owner)
            if call := module and module.repositories.get(canonical.rpartition("+")[2]):
                return Declared(call, owner)
        elif request := self._request(canonical):
            return request
        raise UserError(f"there is no repository with the canonical name '@@{canonical}'")

    def _pybuilds_own(self, canonical: str) -> Declared | None:
        """No file declares `pybuild+<what>`, which serves the Python rules, nor `<hub>+<wheel>`."""
        owner, _, name = canonical.rpartition("+")
        if owner == "pybuild":
            return Declared(Call("python_repository", {"what": name}, None, _PACKAGE_RULES), owner)
        hub = self.origin(owner) if owner.startswith(("pybuild+", "rules_python++pip+")) else None
        if not isinstance(hub, Declared):
            return None
        return hub._replace(call=hub.call._replace(attributes={**hub.call.attributes, "part": name}))

    def _request(self, canonical: str) -> Dependency | None:
        name = canonical.removesuffix("+")
        if self.module_name(name) != canonical:
            return None
        asked = next((each for each in self.root().dependencies.values() if each.name == name), None)
        return asked or self.resolver.request(name)

    def _invisible(self, apparent: str, viewer: str) -> UserError:
        mapping = self.mapping(viewer)
        place = f"@{viewer}" if viewer else "the main repository"
        renamed = [f"the module is called '@{name}' there" for name in mapping if mapping[name] == apparent]
        return UserError(
            f"no repository '@{apparent}' is visible from {place}",
            hint=next(iter(renamed), None)
            or did_you_mean(apparent, [*mapping, *self._builtin])
            or "declare it in MODULE.bazel",
        )

    def _repository_name(self, name: str, owner: str) -> str:
        if self._builtin.get(name):
            return name
        if owner or name in self._builtin:
            return f"{owner}+{name}"
        return name
