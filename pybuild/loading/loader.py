"""Runs .bzl and BUILD files, and finds the declaration that a label names."""

import functools
import os
import re
from collections.abc import Callable
from typing import Any

from pybuild.api.core_rules import CORE_RULES
from pybuild.api.environment import build_file_environment, bzl_environment
from pybuild.api.label import Label, LabelParser, join
from pybuild.api.rule import Declaration, Rule, SourceFile, open_package
from pybuild.engine.memo import Computation, Cycle, Engine
from pybuild.errors import Location, UserError, did_you_mean
from pybuild.loading.globbing import Globber
from pybuild.loading.package import PACKAGE_FUNCTIONS, Package, PackageBuilder
from pybuild.loading.predeclared import DEFINITIONS, PredeclaredNames
from pybuild.loading.repositories import Repositories, Repository
from pybuild.starlark.callbacks import Module
from pybuild.starlark.host import Builtin, Namespace
from pybuild.starlark.interpreter import Interpreter
from pybuild.starlark.signatures import call_checked
from pybuild.starlark.source import Source, cached_source

_NATIVE_BY_NAME = re.compile(rb"""(?:has|get)attr\(\s*native\s*,\s*["'](\w+)""")


class Loader:
    """`module`, `package` and `declaration` are computations of the engine."""

    def __init__(self, engine: Engine, repositories: Repositories, interpreter: Interpreter) -> None:
        self.engine = engine
        self.repositories = repositories
        self._interpreter = interpreter
        self._predeclared = PredeclaredNames()
        self._native: dict[str, Any] = {
            **CORE_RULES,
            **{
                name: Builtin(name, functools.partial(self._call_builder, name)) for name in PACKAGE_FUNCTIONS
            },
            "module_name": Builtin("module_name", lambda: self._module_field("name")),
            "module_version": Builtin("module_version", lambda: self._module_field("version")),
        }
        # The packages that each .bzl file lets load it, where it says so.
        self._load_visibility: dict[Label, list[str]] = {}

    def module(self, label: Label) -> Computation[Module]:
        repository = self.repositories.get(label.repo_name)
        path = join(label.package, label.name)
        if not label.name.endswith(".bzl"):
            raise UserError(f"cannot load {label}: only .bzl files can be loaded")
        data = self.repositories.read(repository, path)
        if data is None:
            siblings = self.repositories.listing(repository, os.path.dirname(path))
            hint = self._hint_from_root(repository, label) or did_you_mean(os.path.basename(path), siblings)
            if not hint and label.name == DEFINITIONS.name:
                hint = f"the built-in rules are in {DEFINITIONS}"
            raise UserError(f"cannot load {label}: there is no such file", hint=hint)
        yield (self._build_file, label.repo_name, label.package)
        source = cached_source(data, repository.path(path), declarative=False)
        parser = self.repositories.parser(label.repo_name, label.package)
        # The built-in rules are what defines the predeclared names.
        wanted = [] if label.repo_name == "pybuild" else self._predeclared.symbols(source.free)
        loaded, modules = yield from self._load(source, parser, wanted)
        members = {*source.members.get("native", ()), *map(bytes.decode, _NATIVE_BY_NAME.findall(data))}
        native, more = yield from self._load(None, parser, self._predeclared.rules(members))
        self._load_visibility.pop(label, None)
        environment = {
            **bzl_environment(label, parser),
            "native": Namespace("native", **self._native, **native),
            "visibility": Builtin("visibility", functools.partial(self._set_load_visibility, label)),
            **loaded,
        }
        try:
            return self._interpreter.run_module(source, environment, keep=modules + more)
        except UserError as error:
            # A rule learns its name only when the file ends, which is where the error would be shown.
            named = re.match(r"invalid rule name '(\w+)'", error.message)
            if named and (assigned := re.search(rf"(?m)^{named[1]} *=".encode(), data)):
                error.location = Location(source.filename, data.count(b"\n", 0, assigned.start()) + 1, 1)
            raise

    def package(self, repo_name: str, name: str) -> Computation[Package]:
        repository = self.repositories.get(repo_name)
        build_file = yield (self._build_file, repo_name, name)
        path = join(name, build_file)
        source = Source(
            self.repositories.read(repository, path) or b"", repository.path(path), declarative=True
        )
        parser = self.repositories.parser(repo_name, name)
        loaded, _ = yield from self._load(source, parser, self._predeclared.rules(source.free))
        builder = PackageBuilder(
            parser, Globber(self.repositories, repository, name), self._interpreter.caller
        )
        environment = {
            **self._native,
            **build_file_environment(Label(repo_name, name, build_file), parser),
            **loaded,
        }
        open_package.set(builder)
        try:
            self._interpreter.run_file(source, environment)
        except UserError as error:
            if undefined := re.fullmatch(r"name '(.*)' is not defined", error.message):
                error.hint = self._predeclared.hint(undefined[1]) or error.hint
            raise
        finally:
            open_package.set(None)
        return builder.finish(source.filename, self._interpreter.call)

    def declaration(self, label: Label) -> Computation[Declaration]:
        package: Package = yield (self.package, label.repo_name, label.package)
        found = package.targets.get(label.name)
        if found is not None and not isinstance(found, SourceFile) and "/" not in label.name:
            return found
        repository = self.repositories.get(label.repo_name)
        self._check_package_boundary(repository, label)
        if found is not None and not isinstance(found, SourceFile):
            return found
        folder, _, name = join(label.package, label.name).rpartition("/")
        entries = self.repositories.listing(repository, folder)
        exists = name in entries or name in repository.overlay or name == "."
        if found and exists:
            return found
        if exists:
            hint = f'a file of that name exists; add exports_files(["{label.name}"]) to {package.build_file}'
            raise UserError(f"there is no target {label}", hint=hint)
        declared = [key for key, target in package.targets.items() if not isinstance(target, SourceFile)]
        nearby = [join(label.name.rpartition("/")[0], entry) for entry in entries]
        guess = self._hint_from_root(repository, label) or did_you_mean(label.name, declared + nearby)
        raise UserError(f"there is no target or file {label}", hint=guess)

    def location_of(self, label: Label) -> Location | None:
        """Where a rule is declared now."""
        found = self.engine.get(self.declaration, label)
        return found.location if isinstance(found, Rule) else None

    def _hint_from_root(self, repository: Repository, label: Label) -> str | None:
        """For a name that finds nothing in its package, but would from the top of the repository."""
        folder, _, name = label.name.rpartition("/")
        if self.repositories.build_file(repository, label.name):
            meant = Label(label.repo_name, label.name, name)
        elif folder and name in self.repositories.listing(repository, folder):
            meant = Label(label.repo_name, folder, name)
        else:
            return None
        return f"did you mean '{meant}'?"

    def _check_package_boundary(self, repository: Repository, label: Label) -> None:
        parts = label.name.split("/")
        for depth in range(len(parts) - 1, 0, -1):
            inner = join(label.package, "/".join(parts[:depth]))
            if self.repositories.build_file(repository, inner):
                meant = Label(label.repo_name, inner, "/".join(parts[depth:]))
                raise UserError(f"{label} reaches into the package //{inner}", hint=f"write {meant}")

    def _build_file(self, repo_name: str, package: str) -> str:
        repository = self.repositories.get(repo_name)
        if name := self.repositories.build_file(repository, package):
            return name
        parent, _, last = package.rpartition("/")
        siblings = self.repositories.listing(repository, parent)
        shown = f"{'@' * bool(repo_name)}{repo_name}//{package}"
        if last in siblings or not package:
            raise UserError(f"there is no package {shown}: its folder has no BUILD file")
        raise UserError(
            f"there is no package {shown}", hint=did_you_mean(package, (join(parent, s) for s in siblings))
        )

    def _load(
        self, source: Source | None, parser: LabelParser, implicit: list[tuple[Label, str]]
    ) -> Computation[tuple[dict[str, Any], list[Module]]]:
        """The symbols that a file loads, and the modules that hold them."""
        symbols: dict[str, Any] = {}
        modules: list[Module] = []
        for label, name in implicit:
            modules.append((yield (self.module, label)))
            symbols[name] = modules[-1].symbol(name)
        for load in source.loads if source else ():
            try:
                label = parser.parse(load.module)
                module: Module = yield (self.module, label)
                self._check_load_visibility(label, parser)
            except Cycle as cycle:
                path = "\n  loads ".join(str(key[1]) for key in cycle.keys)
                raise UserError(f"these files load each other:\n  {path}", load.location) from None
            except UserError as error:
                raise error.at(load.location) from None
            modules.append(module)
            for local, name in load.symbols:
                if name not in module.source.defined:
                    hint = did_you_mean(name, module.source.defined)
                    raise UserError(f"{label} does not define '{name}'", load.location, hint)
                symbols[local] = module.symbol(name)
        return symbols, modules

    def _set_load_visibility(self, label: Label, value: str | list[str]) -> None:
        self._load_visibility[label] = [value] if isinstance(value, str) else list(value)

    def _check_load_visibility(self, label: Label, loader: LabelParser) -> None:
        allowed = self._load_visibility.get(label, ["public"])
        if "public" in allowed or (label.repo_name, label.package) == loader[:2]:
            return
        if label.repo_name != loader.repo_name or not any(covers(entry, loader.package) for entry in allowed):
            raise UserError(f"{label} cannot be loaded from //{loader.package}: its visibility() forbids it")

    def _current(self, function: str) -> PackageBuilder:
        builder = open_package.get()
        if not isinstance(builder, PackageBuilder):
            raise UserError(
                f"{function}() can only be called while a BUILD file is loaded, directly or by a macro"
            )
        return builder

    def _call_builder(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        function: Callable[..., Any] = getattr(self._current(name), name)
        return call_checked(name, function, list(args), kwargs)

    def _module_field(self, name: str) -> Any:
        repo_name = self._current(f"module_{name}").repo_name()
        module = self.repositories.modules().module(repo_name)
        return module and getattr(module, name)


def covers(specification: str, package: str) -> bool:
    """Whether `//a/b` or `//a/...` takes in a package."""
    path = specification.removeprefix("//")
    if path == "..." or path.endswith("/..."):
        return (package + "/").startswith(path.removesuffix("..."))
    return specification.startswith("//") and path == package
