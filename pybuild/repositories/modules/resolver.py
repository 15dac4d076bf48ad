"""Finds the version, the module file and the source of each module that is not built in."""

import contextlib
import os

from pybuild.api.label import LabelParser
from pybuild.engine.memo import memoized
from pybuild.errors import UserError
from pybuild.repositories.archives.fetch import Fetched
from pybuild.repositories.archives.recipe import Attributes, Folder, Recipe, recipe_of
from pybuild.repositories.modules.declarations import Dependency, Module
from pybuild.repositories.modules.registry import Entry, Registries
from pybuild.repositories.modules.root import Root
from pybuild.repositories.modules.selection import (
    OF_BAZEL_TOOLS,
    RAISED_BY_BAZEL_TOOLS,
    Selection,
    version_order,
)
from pybuild.repositories.services import Services


class Resolver:
    """A module that comes by `archive_override` or `git_override` is called sealed here: what it asks for
    is unknown until it is fetched, so versions are selected without it, and checked where it uses one."""

    def __init__(self, services: Services, root: Root, parser: LabelParser) -> None:
        self._services = services
        self._engine = services.engine
        self._root = root
        self._parser = parser
        self._registries = Registries(services)

    def request(self, name: str) -> Dependency | None:
        """The `bazel_dep` that decides the module's version, if any asks for it."""
        if self.is_overridden(name):
            return Dependency(name, "", None)
        return self._selection(False).get(name) or self._selection(self._has_sealed()).get(name)

    def is_overridden(self, name: str) -> bool:
        """Whether its module file comes from no registry."""
        namer = self._root.namer()
        return name in namer.supplied or self._root.reads_override(namer.of_module(name))

    def is_in_place(self, name: str) -> bool:
        """Whether a local registry gives it as a folder."""
        with contextlib.suppress(UserError):
            request = None if self.is_overridden(name) else self._selection(False).get(name)
            if (published := request and self.published(request)) and published[0].registry.startswith("/"):
                return isinstance(self._registries.recipe(published[0]).source, Folder)
        return False

    def is_sealed(self, name: str) -> bool:
        return self.is_overridden(name) and not self.local_folder(name) and not self._root.provides(name)

    def local_folder(self, name: str) -> str | None:
        call = self._root.module().overrides.get(name)
        if self.is_overridden(name) and (folder := self._given_folder(name)):
            return folder
        if call and call.function == "local_path_override":
            return os.path.normpath(os.path.join(self._services.workspace, str(call.attributes.get("path"))))
        return None

    def shortfall(self, request: Dependency) -> UserError | None:
        """The error for a request that comes by way of a sealed module, if the selection is too low."""
        if not self._has_sealed() or self.is_overridden(request.name) or self._root.provides(request.name):
            return None
        version = self.wanted(self._selection(False).get(request.name, request))[0]
        higher = self.wanted(request)[0]
        if version_order(higher) <= version_order(version):
            return None
        return UserError(
            f"'{request.name}' is needed at version {higher}, but {version} was selected "
            "before the modules of archive_override and git_override were read",
            request.location,
            hint=f'ask for version "{higher}" of it in the root MODULE.bazel',
        )

    def version(self, name: str) -> str:
        """The version that is taken from a registry, or "" for a module that comes from elsewhere."""
        request = self.request(name)
        return self.wanted(request)[0] if request and not self.is_overridden(name) else ""

    @memoized
    def module(self, name: str) -> Module | None:
        """None if the module is nowhere. Only a sealed one is fetched for this."""
        if not self.is_overridden(name):
            return self._registrys_module(name)
        call = None if self._given_folder(name) else self._root.module().overrides[name]
        try:
            folder = (
                self.local_folder(name) or Fetched(self._services, name, self.recipe(name)).provide().root
            )
        except UserError as error:
            raise while_fetching(name, error).at(call and call.location) from None
        module = self._root.read(folder)
        if call and module and module.name not in ("", name):
            message = f"{folder}/MODULE.bazel is of the module '{module.name}', not '{name}'"
            raise UserError(message, call.location)
        return module

    @memoized
    def recipe(self, name: str) -> Recipe:
        override = self._root.module().overrides.get(name)
        if override and self.is_overridden(name):
            return recipe_of(override, self._services.workspace, self._content)
        if override and override.function == "multiple_version_override":
            raise UserError("multiple_version_override is not supported", override.location)
        entry = self._entry(name)
        recipe = self._registries.recipe(entry)
        if (reason := self._registries.reason_yanked(entry)) is not None:
            version = self.version(name)
            self._services.events.warning(f"the registry has yanked version {version} of {name}: {reason}")
        if not override:
            return recipe
        try:
            attributes = Attributes(override, self._content)
            attributes.take("version", "")
            attributes.take("registry", "")
            patches, commands = attributes.patches(), attributes.commands()
            attributes.finish()
            if (patches or commands) and isinstance(recipe.source, Folder):
                raise UserError("a module of type 'local_path' cannot be patched")
        except UserError as error:
            raise error.at(override.location) from None
        return recipe._replace(patches=recipe.patches + patches, commands=commands)

    def published_source(self, name: str) -> tuple[str, dict[str, object]]:
        """The repository rule, and its attributes, that Bazel makes of the registry's entry."""
        return self._registries.rule(self._entry(name))

    def _entry(self, name: str) -> Entry:
        request = self.request(name)
        assert request is not None
        version, registries = self.wanted(request)
        if not version:
            raise UserError("its bazel_dep has no version, and the root module has no override for it")
        if (published := self.published(request)) is None:
            raise UserError(
                f"version {version} is in no registry ({', '.join(registries) or 'none was given'})",
                hint=f"use --registry, an override, or --override_module={name}=DIR",
            )
        return published[0]

    def _registrys_module(self, name: str) -> Module | None:
        """--override_repository gives only files. Its MODULE.bazel serves where Bazel would have none."""
        folder = self._given_folder(name)
        try:
            request = self.request(name)
            if published := request and self.published(request):
                return published[1]
        except UserError as error:
            if not folder:
                raise
            self._services.events.warning(
                f"@{name} takes its dependencies from {folder}, as with --override_module: {error.message}"
            )
        return self._root.read(folder) if folder else None

    def _content(self, label: str) -> bytes:
        return self._services.content(self._parser.parse(label))

    def _given_folder(self, name: str) -> str | None:
        return self._root.overrides().get(self._root.namer().of_module(name))

    def _has_sealed(self) -> bool:
        return any(map(self.is_sealed, self._root.module().overrides))

    def wanted(self, request: Dependency) -> tuple[str, tuple[str, ...]]:
        """The version and the registries to look in, after `single_version_override`."""
        override = self._root.module().overrides.get(request.name)
        pinned = override.attributes if override else {}
        registries = self._services.option("registries")
        if pinned.get("registry"):
            registries = (str(pinned["registry"]),)
        return str(pinned.get("version") or request.version), registries

    def published(self, request: Dependency, once: bool = False) -> tuple[Entry, Module] | None:
        entry = self._find(request.name, *self.wanted(request), once)
        return entry and (entry, self._evaluated(request.name, entry))

    @memoized
    def _find(self, name: str, version: str, registries: tuple[str, ...], once: bool) -> Entry | None:
        return self._registries.find(name, version, registries, once) if version else None

    @memoized
    def _evaluated(self, name: str, entry: Entry) -> Module:
        """As in Bazel, the root's own patches apply to the registry's module file too."""
        override = self._root.module().overrides.get(name)
        if not override or not override.attributes.get("patches"):
            return self._registries.module(entry)
        from pybuild.repositories.archives import patching  # It is slow to import.

        def if_the_roots(label: str) -> bytes:
            return b"" if self._parser.parse(label).repo_name else self._content(label)

        text = entry.module_file
        try:
            for patch in Attributes(override, if_the_roots).patches():
                if b"MODULE.bazel" in patch.text:
                    strip = int(override.attributes.get("patch_strip") or 0)
                    text = patching.apply_to_one(patch.text, strip, "MODULE.bazel", text)
        except UserError as error:
            self._services.events.warning(f"a patch of @{name} is not applied to {entry}: {error.message}")
        return self._registries.module(entry._replace(module_file=text))

    @memoized
    def _selection(self, opened: bool) -> dict[str, Dependency]:
        """The request that wins for each module that the root leads to. `opened` reads the sealed ones."""
        root, selection = self._root.module(), Selection()
        built_in: list[Dependency] = []

        def module_of(request: Dependency) -> Module:
            if self.is_overridden(request.name):
                is_readable = opened or not self.is_sealed(request.name)
                return (is_readable and self.module(request.name)) or Module()
            if published := self.published(request):
                return published[1]
            folder = self._given_folder(request.name)
            return (folder and self._root.read(folder)) or Module()

        def read(requests: list[Dependency]) -> dict[Dependency, Module]:
            built_in.extend(request for request in requests if self._root.provides(request.name))
            requests = [request for request in requests if not self._root.provides(request.name)]
            self._ask_ahead(requests, False)
            return {request: module_of(request) for request in requests}

        selection.add(root.dependencies.values(), root.constraints, read)
        # Where no registry has been of use, no version is left to raise.
        asked = (request for request in selection.winners.values() if not self.is_overridden(request.name))
        winners = self._raised(selection, built_in) if any(map(self.published, asked)) else selection.winners

        # What only built-in modules or versions that lost ask for is in no build.
        reached: dict[str, Dependency] = {}
        pending = list(root.dependencies.values())
        for request in pending:
            if request.name not in reached and not self._root.provides(request.name):
                reached[request.name] = winners.get(request.name, request)
                pending += module_of(reached[request.name]).dependencies.values()
        return reached

    def _raised(self, selection: Selection, built_in: list[Dependency]) -> dict[str, Dependency]:
        """The winners once what built-in modules ask for counts too."""
        before = dict(selection.winners)
        try:
            selection.add([*built_in, *OF_BAZEL_TOOLS], RAISED_BY_BAZEL_TOOLS, self._implied)
        except UserError as error:
            # A registry's bad minute must not change a version, so the user has to say that none is there.
            if self._services.option("may_download"):
                hint = error.hint or "with no network, pass --repository_disable_download"
                raise UserError(error.message, error.location, hint, error.exit_code) from None
            self._services.events.warning(
                "versions may be lower than Bazel's, since what built-in modules ask for was passed over: "
                + error.message
            )
            return before
        return selection.winners

    def _implied(self, requests: list[Dependency]) -> dict[Dependency, Module]:
        """Reads what only built-in modules lead to. A version that the registries lack does not count."""
        requests = [request for request in requests if self._root.namer().of_module(request.name)]
        once = not self._services.option("refetch")
        self._ask_ahead(requests, once)
        modules = {}
        for request in requests:
            if self.is_overridden(request.name):
                folder = self.local_folder(request.name)
                modules[request] = (folder and self._root.read(folder)) or Module()
            elif published := self.published(request, once):
                modules[request] = published[1]
        return modules

    def _ask_ahead(self, requests: list[Dependency], once: bool) -> None:
        wanted = [(each.name, *self.wanted(each)) for each in requests if not self.is_overridden(each.name)]
        self._registries.ask_ahead(wanted, once)


def while_fetching(name: str, error: UserError) -> UserError:
    if error.subject == f"@{name}":
        return error
    wrapped = UserError(f"cannot get @{name}: {error.message}", error.location, error.hint, error.exit_code)
    wrapped.context, wrapped.cause, wrapped.subject = error.context, error.cause, f"@{name}"
    return wrapped
