"""Finds the folder and the module file of each module that is not built in."""

import os
from collections.abc import Callable, Collection, Mapping

from pybuild.errors import UserError
from pybuild.modules.declarations import REGISTRY_OVERRIDES, Call, Dependency, Module, Read
from pybuild.modules.fetch import Fetcher
from pybuild.modules.module_file import evaluate_module
from pybuild.modules.recipe import Attributes, Folder, recipe_of
from pybuild.modules.registry import Entry, Registries
from pybuild.modules.selection import select_versions, version_order


class Resolver:
    """A module that comes by `archive_override` or `git_override` is called sealed here: what it asks for
    is unknown until it is fetched, so versions are selected without it, and checked once it is open."""

    def __init__(
        self,
        root: Module,
        workspace: str,
        *,
        folders: Mapping[str, str],
        provided: Collection[str],
        registries: tuple[str, ...],
        cache_dir: str,
        read: Read,
        fetcher: Fetcher,
        file_of_label: Callable[[str, str], bytes],
    ) -> None:
        """`folders` holds the modules given on the command line; `provided` names those never looked up."""
        self._root = root
        self._workspace = workspace
        self._folders = folders
        self._provided = provided
        self._registry_list = registries
        self._read = read
        self._file_of_label = file_of_label
        self._fetcher = fetcher
        self._registries = Registries(workspace, cache_dir, read)
        self._sealed = frozenset(
            name
            for name, call in root.overrides.items()
            if call.function in ("archive_override", "git_override") and name not in (*folders, *provided)
        )
        self._overridden: dict[str, tuple[str, Module]] = {}
        self._published: dict[tuple[str, str], tuple[Entry, Module] | None] = {}
        self._selections: dict[frozenset[str], dict[str, Dependency]] = {}
        self._opened: frozenset[str] = frozenset()
        self._used: dict[str, Dependency] = {}

    def repository(self, name: str, call: Call, owner: str) -> str:
        """The folder that an override or a repository rule of the repository `owner` makes."""
        try:
            recipe = recipe_of(call, self._workspace, lambda label: self._file_of_label(label, owner))
            return self._fetcher.folder_of(name, recipe)
        except UserError as error:
            raise _while_fetching(name, error).at(call.location) from None

    def module(self, request: Dependency) -> tuple[str, Module]:
        name = request.name
        if self._is_overridden(name):
            found = self._from_override(name)
            if name in self._sealed:
                self._check(self._opened | {name}, self._used)
                self._opened |= {name}
            return found
        try:
            request = self._select(frozenset()).get(name) or self._select(self._sealed).get(name, request)
            self._check(self._opened, {name: request})
            found = self._from_registry(request)
        except UserError as error:
            raise _while_fetching(name, error).at(request.location) from None
        self._used[name] = request
        return found

    def _is_overridden(self, name: str) -> bool:
        call = self._root.overrides.get(name)
        return name in self._folders or (call is not None and call.function not in REGISTRY_OVERRIDES)

    def _from_override(self, name: str) -> tuple[str, Module]:
        if name not in self._overridden:
            call = None if name in self._folders else self._root.overrides[name]
            folder = self.repository(name, call, "") if call else self._folders[name]
            path = os.path.join(folder, "MODULE.bazel")
            source = self._read(path)
            if source is None and call:
                raise UserError(f"the module '{name}' has no MODULE.bazel in {folder}", call.location)
            module = evaluate_module(source, path, folder, self._read, root=False) if source else Module()
            if call and module.name not in ("", name):
                raise UserError(f"{path} is of the module '{module.name}', not '{name}'", call.location)
            self._overridden[name] = folder, module
        return self._overridden[name]

    def _from_registry(self, request: Dependency) -> tuple[str, Module]:
        override = self._root.overrides.get(request.name)
        if override and override.function == "multiple_version_override":
            raise UserError("multiple_version_override is not supported", override.location)
        version, registries = self._wanted(request)
        if not version:
            raise UserError("its bazel_dep has no version, and the root module has no override for it")
        if (published := self._lookup(request)) is None:
            raise UserError(
                f"version {version} is in no registry ({', '.join(registries) or 'none was given'})",
                hint=f"use --registry, an override, or --override_repository={request.name}=DIR",
            )
        entry, module = published
        recipe = self._registries.recipe(entry)
        if override:
            try:
                attributes = Attributes(override, lambda label: self._file_of_label(label, ""))
                attributes.take("version", "")
                attributes.take("registry", "")
                patches, commands = attributes.patches(), attributes.commands()
                attributes.finish()
                if (patches or commands) and isinstance(recipe.source, Folder):
                    raise UserError("a module of type 'local_path' cannot be patched")
            except UserError as error:
                raise error.at(override.location) from None
            recipe = recipe._replace(patches=recipe.patches + patches, commands=commands)
        return self._fetcher.folder_of(request.name, recipe), module

    def _wanted(self, request: Dependency) -> tuple[str, tuple[str, ...]]:
        """The version and the registries to look in, after `single_version_override`."""
        override = self._root.overrides.get(request.name)
        pinned = override.attributes if override else {}
        registries = (str(pinned["registry"]),) if pinned.get("registry") else self._registry_list
        return str(pinned.get("version") or request.version), registries

    def _lookup(self, request: Dependency) -> tuple[Entry, Module] | None:
        version, registries = self._wanted(request)
        key = request.name, version
        if key not in self._published:
            entry = self._registries.find(*key, registries) if version else None
            self._published[key] = entry and (
                entry,
                evaluate_module(
                    entry.module_file, f"{entry.folder}/MODULE.bazel", None, self._read, root=False
                ),
            )
        return self._published[key]

    def _select(self, opened: frozenset[str]) -> dict[str, Dependency]:
        def module_of(request: Dependency) -> Module | None:
            name = request.name
            if name in self._provided or name in self._sealed - opened:
                return None
            if not self._is_overridden(name):
                published = self._lookup(request)
                return published[1] if published else None
            if name in self._sealed or self.has_local_file(name):
                return self._from_override(name)[1]
            return None

        if opened not in self._selections:
            self._selections[opened] = select_versions(self._root, module_of)
        return self._selections[opened]

    def has_local_file(self, name: str) -> bool:
        """Whether the module is a local folder with a MODULE.bazel."""
        folder = self._folders.get(name)
        call = self._root.overrides.get(name)
        if folder is None and call and call.function == "local_path_override":
            folder = os.path.normpath(os.path.join(self._workspace, str(call.attributes.get("path"))))
        return folder is not None and self._read(os.path.join(folder, "MODULE.bazel")) is not None

    def _check(self, opened: frozenset[str], used: Mapping[str, Dependency]) -> None:
        for name, request in used.items():
            wanted = self._select(opened).get(name, request)
            version, higher = self._wanted(request)[0], self._wanted(wanted)[0]
            if version_order(higher) > version_order(version):
                raise UserError(
                    f"'{name}' is needed at version {higher}, but {version} was selected "
                    "before the modules of archive_override and git_override were read",
                    wanted.location,
                    hint=f'ask for version "{higher}" of it in the root MODULE.bazel',
                )


def _while_fetching(name: str, error: UserError) -> UserError:
    return UserError(f"cannot get @{name}: {error.message}", error.location, error.hint, error.exit_code)
