"""The repositories of a workspace: what each calls the others, and where each is."""

import functools
import os
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from pybuild.errors import UserError, did_you_mean
from pybuild.modules.declarations import (
    REGISTRY_OVERRIDES,
    Call,
    Dependency,
    Module,
    Progress,
    Read,
    Unsupported,
)

if TYPE_CHECKING:
    from pybuild.modules.resolver import Resolver

# Joins a name that means nothing to the repository that used it. No real name holds it.
_UNKNOWN = "~"


class ModuleGraph:
    """Canonical names are "" for the main repository, its own name for a module or for a repository that
    the root declares, and `module+name` for one that another module declares. A `+` marks the rest."""

    def __init__(
        self,
        workspace: str,
        *,
        builtin: Mapping[str, str],
        overrides: Mapping[str, str],
        registries: tuple[str, ...],
        cache_dir: str,
        read: Read,
        list_folder: Callable[[str], Iterable[str]],
        progress: Progress,
    ) -> None:
        self._workspace = workspace
        self._builtin = builtin
        self._registries = registries
        self._cache_dir = cache_dir
        self._read = read
        self._list_folder = list_folder
        self._progress = progress
        self._lock = threading.RLock()
        self._root = _read_root(workspace, read)
        self.name = self._root.name
        self.version = self._root.version
        self._folders = {"": workspace}
        self._locating: set[str] = set()
        self._modules: dict[str, Module] = {}
        self._mappings: dict[str, dict[str, str]] = {}
        # What each canonical name stands for, and the repository that declared it.
        self._declared: dict[str, tuple[Dependency | Call | Unsupported, str]] = {}

        self._adopt("", self._root)
        self._overrides = {self._overridden_by(name): folder for name, folder in overrides.items()}

    def canonical_name(self, apparent: str, seen_from: str) -> str:
        """Never fetches and never fails: `locate` explains a name that means nothing."""
        mapping = self._mappings.get(seen_from, {})
        if apparent in mapping:
            return mapping[apparent]
        if not apparent or (apparent == self.name and self._builtin.get(apparent)):
            return ""
        if apparent in self._builtin or (apparent in self._overrides and apparent not in self._declared):
            return apparent
        return f"{apparent}{_UNKNOWN}{seen_from}"

    def mapping(self, canonical: str) -> Mapping[str, str]:
        """The names that a located repository declares, and the canonical name of each."""
        return self._mappings.get(canonical, {})

    def module(self, canonical: str) -> Module | None:
        """What a located repository's MODULE.bazel says."""
        return self._modules.get(canonical)

    def locate(self, canonical: str) -> str:
        """The repository's folder, fetched if this is the first need."""
        with self._lock:
            if canonical not in self._folders:
                if canonical in self._locating:
                    raise UserError(f"@{canonical} needs one of its own files in order to be fetched")
                self._locating.add(canonical)
                try:
                    self._folders[canonical] = self._locate(canonical)
                finally:
                    self._locating.remove(canonical)
            return self._folders[canonical]

    def toolchains(self, defining: str = "") -> list[tuple[str, str]]:
        """Each registered pattern, with the repository that it is relative to, best first.

        The root's come first, then those of local modules, then those of `defining`, the repository of the
        toolchain type being resolved. So the list never depends on what else was fetched.
        """
        found = [(pattern, "") for pattern in self._root.toolchains]
        local = self._local_modules()
        for owner in [*local, *([defining] if defining and defining not in local else [])]:
            if owner not in self._builtin:
                self.locate(owner)
            for pattern in self._modules[owner].toolchains if owner in self._modules else ():
                named = re.match(r"@*([^/]*)", pattern)
                holder = self.canonical_name(named[1], owner) if named and named[1] else owner
                # A dependency's pattern must not bring in a repository that no target needs.
                if holder in (owner, "", *local, *self._builtin, *self._overrides):
                    found.append((pattern, owner))
        return found

    def targets(self) -> list[tuple[str, str]]:
        return [(pattern, "") for pattern in self._root.targets]

    def _local_modules(self) -> list[str]:
        """The modules in local folders that the root reaches through such modules, nearest first."""
        reached = [""]
        for owner in reached:
            module = self._modules.get(owner)
            for dependency in module.dependencies.values() if module else ():
                canonical = self._module_name(dependency.name)
                is_ours = canonical in self._builtin and canonical not in self._overrides
                may_be_local = dependency.name in self._root.overrides or canonical in self._overrides
                if canonical in reached or is_ours or not may_be_local:
                    continue
                if self._resolver.has_local_file(dependency.name):
                    self.locate(canonical)
                    reached.append(canonical)
        return reached[1:]

    def _locate(self, canonical: str) -> str:
        declared, owner = self._declared.get(canonical, (None, ""))
        if canonical in self._overrides:
            folder = self._overrides[canonical]
            if not os.path.isdir(folder):
                raise UserError(f"--override_repository: {folder}, given for @{canonical}, is not a folder")
            _, module = self._resolver.module(Dependency(canonical.removesuffix("+"), "", None))
            if module.names() or module.toolchains:
                self._adopt(canonical, module)
            else:
                self._mappings[canonical] = self._mappings[owner]
            return folder
        if canonical in self._builtin:
            return self._builtin[canonical]
        if isinstance(declared, Dependency):
            folder, module = self._resolver.module(declared)
            self._adopt(canonical, module)
            return folder
        if isinstance(declared, Call):
            folder = self._resolver.repository(canonical, declared, owner)
            self._mappings[canonical] = self._mappings[owner]
            return folder
        if isinstance(declared, Unsupported):
            raise UserError(
                f"@{canonical} comes from {declared.origin}, and pybuild runs no module extension "
                "or repository rule that is written in Starlark",
                declared.location,
                hint=f"supply it with --override_repository={canonical}=DIR",
            )
        apparent, _, viewer = canonical.partition(_UNKNOWN)
        mapping = self._mappings.get(viewer, {})
        place = f"@{viewer}" if viewer else "the main repository"
        renamed = [f"the module is called '@{name}' there" for name in mapping if mapping[name] == apparent]
        raise UserError(
            f"no repository '@{apparent}' is visible from {place}",
            hint=next(iter(renamed), None)
            or did_you_mean(apparent, [*mapping, *self._builtin])
            or "declare it in MODULE.bazel",
        )

    def _adopt(self, canonical: str, module: Module) -> None:
        """Records the names that a module declares."""
        mapping = {module.repo_name: canonical} if module.repo_name else {}
        for apparent, dependency in module.dependencies.items():
            mapping[apparent] = self._module_name(dependency.name)
            self._declared.setdefault(mapping[apparent], (dependency, canonical))
        for apparent, declared in module.repositories.items():
            mapping[apparent] = self._repository_name(apparent, canonical)
            self._declared.setdefault(mapping[apparent], (declared, canonical))
        for apparent, other in module.aliases.items():
            mapping[apparent] = mapping.get(other, f"{other}{_UNKNOWN}{canonical}")
        self._modules[canonical] = module
        self._mappings[canonical] = mapping

    def _module_name(self, name: str) -> str:
        if name == self.name:
            return ""
        if name in self._builtin:
            # A toolchain's short name may well be that of an unrelated module, which the root then supplies.
            override = self._root.overrides.get(name)
            is_unrelated = (
                not self._builtin[name] and override and override.function not in REGISTRY_OVERRIDES
            )
            return name + "+" if is_unrelated else name
        return name + "+" if name in self._root.repositories else name

    def _repository_name(self, name: str, owner: str) -> str:
        if self._builtin.get(name):
            return name
        if owner or name in self._builtin:
            return f"{owner}+{name}"
        return name

    def _overridden_by(self, name: str) -> str:
        """The repository that --override_repository=`name` means. Bazel's canonical spellings work too."""
        return self._mappings[""].get(name) or self._mappings[""].get(name.rstrip("+~")) or name.rstrip("+~")

    def _file_of_label(self, label: str, owner: str) -> bytes:
        parts = re.fullmatch(r"(?:(@@?)([^/:]*))?(?://([^:]*))?(?::(.+))?", label)
        if parts:
            at, repository, package, name = parts.groups("")
            relative = os.path.join(package, name or os.path.basename(package))
            if at:
                owner = repository if at == "@@" else self.canonical_name(repository, owner)
        else:
            relative = label
        content = self._read(os.path.normpath(os.path.join(self.locate(owner), relative)))
        if content is None:
            raise UserError(f"the file {label} does not exist")
        return content

    @functools.cached_property
    def _resolver(self) -> "Resolver":
        from pybuild.modules.fetch import Fetcher
        from pybuild.modules.resolver import Resolver

        folders = {name.removesuffix("+"): folder for name, folder in self._overrides.items()}
        ours = {name for name in self._builtin if self._module_name(name) == name and name not in folders}
        return Resolver(
            self._root,
            self._workspace,
            folders=folders,
            provided={self.name, *ours},
            registries=self._registries,
            cache_dir=self._cache_dir,
            read=self._read,
            fetcher=Fetcher(self._cache_dir, self._workspace, self._read, self._list_folder, self._progress),
            file_of_label=self._file_of_label,
        )


def _read_root(workspace: str, read: Read) -> Module:
    for name in ("MODULE.bazel", "WORKSPACE.bazel", "WORKSPACE"):
        source = read(os.path.join(workspace, name))
        if source is None:
            continue
        if not source.strip():
            break
        from pybuild.modules import module_file

        if name == "MODULE.bazel":
            return module_file.evaluate_module(source, name, workspace, read, root=True)
        return module_file.evaluate_workspace(source, name, read)
    return Module()
