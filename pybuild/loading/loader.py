"""Runs .bzl and BUILD files, and finds the declaration that a label names."""

import contextlib
import functools
import os
import re
from collections.abc import Callable
from typing import Any

from pybuild import BAZEL_VERSION
from pybuild.api.core_rules import CORE_RULES
from pybuild.api.environment import build_file_environment, bzl_environment
from pybuild.api.label import Label, LabelParser, join
from pybuild.api.repository_rule import declaring, exporting
from pybuild.api.rule import Declaration, InvalidRuleName, Rule, SourceFile, open_package
from pybuild.engine.memo import Computation, Cycle, Engine, function_of
from pybuild.errors import Location, NameIndex, UndefinedName, UserError, did_you_mean
from pybuild.loading.compiled_files import compiled_source, is_compiled
from pybuild.loading.globbing import Globber
from pybuild.loading.package import PACKAGE_FUNCTIONS, PUBLIC, Package, PackageBuilder
from pybuild.loading.predeclared import DEFINITIONS, Native, PredeclaredNames
from pybuild.repositories.catalog import Repositories, Repository
from pybuild.repositories.settings import REPO_FILE
from pybuild.starlark.callbacks import Module
from pybuild.starlark.evaluation import compiles_rules
from pybuild.starlark.host import Builtin
from pybuild.starlark.interpreter import Interpreter
from pybuild.starlark.signatures import call_checked
from pybuild.starlark.source import Source, cached_source

# The members of `native` that are only for the macros of a WORKSPACE file.
_WORKSPACE_FUNCTIONS = (
    "bind", "local_repository", "new_local_repository", "register_execution_platforms", "register_toolchains",
)  # fmt: skip

Strings = tuple[str, ...]


class MissingFile(UserError):
    """Its package takes the label for a source, since it names no other target."""


def _no_output(repo_name: str, package: str, name: str) -> bytes:
    raise UserError("read_output() cannot be used by a command that builds nothing")


class Loader:
    """`module`, `package` and `declaration` are computations of the engine."""

    def __init__(
        self,
        engine: Engine,
        repositories: Repositories,
        interpreter: Interpreter,
        output: Callable[[str, str, str], bytes] = _no_output,
    ) -> None:
        """`output` is the computation that builds and reads the file of a repository, package and name."""
        self._output = output
        self.engine = engine
        self.repositories = repositories
        self._interpreter = interpreter
        self._compiles = compiles_rules()
        self._predeclared = PredeclaredNames()
        self.facts = {"glob": self._find, "output": output, **repositories.facts}
        self._native: dict[str, Any] = {
            **CORE_RULES,
            **{
                name: Builtin(name, functools.partial(self._call_builder, name)) for name in PACKAGE_FUNCTIONS
            },
            "read_output": Builtin("read_output", self._read_output_here),
            "module_name": Builtin("module_name", lambda: self._module_field("name")),
            "module_version": Builtin("module_version", lambda: self._module_field("version")),
        }
        # The packages that each .bzl file lets load it, where it says so.
        self._load_visibility: dict[Label, list[str]] = {}
        self._native_in_bzl = {
            "bazel_version": BAZEL_VERSION,
            **{
                name: Builtin(name, functools.partial(_call_declaring, name)) for name in _WORKSPACE_FUNCTIONS
            },
        }

    def module(self, label: Label) -> Computation[Module]:
        repository = self.repositories.get(label.repo_name)
        path = join(label.package, label.name)
        if not label.name.endswith(".bzl"):
            raise UserError(f"cannot load {label}: only .bzl files can be loaded")
        data = self.repositories.read(label.repo_name, path)
        if data is None:
            siblings = self.repositories.listing(repository, os.path.dirname(path))
            hint = self._hint_from_root(repository, label) or did_you_mean(os.path.basename(path), siblings)
            hint = self.repositories.absence(label.repo_name) or hint
            if not hint and label.name == DEFINITIONS.name:
                hint = f"the built-in rules are in {DEFINITIONS}"
            raise UserError(f"cannot load {label}: there is no such file", hint=hint)
        yield (self._build_file, label.repo_name, label.package)
        filename = repository.path(path)
        if self._compiles and label.repo_name == "pybuild" and is_compiled(filename):
            source = compiled_source(data, filename)
        else:
            source = cached_source(data, filename)
        parser = self.repositories.parser(label.repo_name, label.package)
        # The built-in rules are what defines the predeclared names.
        wanted = [] if label.repo_name == "pybuild" else self._predeclared.symbols(source.free)
        loaded, modules = yield from self._load(source, parser, wanted)
        members = self._predeclared.rules(source.members.get("native", ()))
        native, more = yield from self._load(None, parser, members)
        self._load_visibility.pop(label, None)
        environment = {
            **bzl_environment(label, parser),
            "native": Native(self._predeclared, self._symbol, self._native | self._native_in_bzl | native),
            "visibility": Builtin("visibility", functools.partial(self._set_load_visibility, label)),
            **loaded,
        }
        token = exporting.set(label)
        try:
            return self._interpreter.run_module(source, environment, keep=modules + more)
        except InvalidRuleName as error:
            assigned = re.search(rf"(?m)^{error.name} *=".encode(), data)
            line = data.count(b"\n", 0, assigned.start()) + 1 if assigned else 0
            raise UserError(error.message, Location(source.filename, line, 1)) from None
        finally:
            exporting.reset(token)

    def package(self, repo_name: str, name: str) -> Computation[Package]:
        repository = self.repositories.get(repo_name)
        build_file = yield (self._build_file, repo_name, name)
        path = join(name, build_file)
        source = Source(
            self.repositories.read(repo_name, path) or b"", repository.path(path), declarative=True
        )
        parser = self.repositories.parser(repo_name, name)
        loaded, _ = yield from self._load(source, parser, self._predeclared.rules(source.free))
        builder = PackageBuilder(
            parser, functools.partial(self._glob, repo_name, name), self._interpreter.caller
        )
        try:
            builder.start_from(repository.settings.defaults)
        except UserError as error:
            raise error.at(Location(repository.path(REPO_FILE))) from None
        environment = {
            **self._native,
            **build_file_environment(Label(repo_name, name, build_file), parser),
            **loaded,
        }
        token = open_package.set(builder)
        try:
            self._interpreter.run_file(source, environment)
            builder.run_finalizers(self._interpreter.call)
        except UndefinedName as error:
            error.hint = self._predeclared.hint(error.name) or error.hint
            raise
        finally:
            open_package.reset(token)
        package = builder.finish(source.filename, self._interpreter.call)
        rules = (target for target in package.targets.values() if isinstance(target, Rule))
        if repo_name and any("python_version" in rule.kind.attributes for rule in rules):
            self.repositories.check_python(repo_name)
        return package

    def declaration(self, label: Label) -> Computation[Declaration]:
        package: Package = yield (self.package, label.repo_name, label.package)
        found = package.targets.get(label.name)
        if found is not None and not isinstance(found, SourceFile) and "/" not in label.name:
            return found
        repository = self.repositories.get(label.repo_name)
        if "/" in label.name:
            yield from self._check_package_boundary(label)
        if found is not None and not isinstance(found, SourceFile):
            return found
        exists = self.repositories.exists(label.repo_name, join(label.package, label.name))
        if found and exists:
            return found
        if exists and repository.installation:
            # Listing thousands of files in a BUILD file would slow every build that uses one.
            return SourceFile(label, PUBLIC)
        if exists:
            fix = f'a file of that name exists; add exports_files(["{label.name}"]) to {package.build_file}'
            raise UserError(f"there is no target {label}", hint=fix)
        names = yield (self._names, label.repo_name, label.package, label.name.rpartition("/")[0])
        guess = self._hint_from_root(repository, label) or names.did_you_mean(label.name)
        hint = self.repositories.absence(label.repo_name) or guess
        raise (MissingFile if found else UserError)(f"there is no target or file {label}", hint=hint)

    def _names(self, repo_name: str, name: str, folder: str) -> Computation[NameIndex]:
        """A package's targets, and the files in one of its folders."""
        package: Package = yield (self.package, repo_name, name)
        declared = [key for key, target in package.targets.items() if not isinstance(target, SourceFile)]
        entries = self.repositories.listing(self.repositories.get(repo_name), join(name, folder))
        return NameIndex(declared + [join(folder, entry) for entry in entries])

    def location_of(self, label: Label) -> Location | None:
        """Where a rule is declared now."""
        found = self.engine.get(self.declaration, label)
        return found.location if isinstance(found, Rule) else None

    def read_output(self, label: Label) -> str:
        content: bytes = self.engine.get(self._output, label.repo_name, label.package, label.name)
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise UserError(f"{label} is not UTF-8 text") from None

    def _read_output_here(self, label: str | Label) -> str:
        parsed = self._current("read_output").parser.parse(label)
        try:
            return self.read_output(parsed)
        except Cycle:
            hint = "declare it in another package, which needs nothing of this one"
            raise UserError(f"{parsed} needs the package that reads it", hint=hint) from None

    def _symbol(self, file: Label, name: str) -> Any:
        return self.engine.get(self.module, file).symbol(name)

    def _glob(
        self,
        repo_name: str,
        package: str,
        include: list[str],
        exclude: list[str],
        kinds: set[str],
        allow_empty: bool | None,
    ) -> list[str]:
        """A key of its own, so that a file which it does not match disturbs nothing."""
        if allow_empty is None:
            allow_empty = self.repositories.allows_empty_globs()
        question = (tuple(include), tuple(exclude), tuple(sorted(kinds)), allow_empty)
        return list(self.engine.get(self._find, repo_name, package, *question))

    def _find(
        self,
        repo_name: str,
        package: str,
        include: Strings,
        exclude: Strings,
        kinds: Strings,
        allow_empty: bool,
    ) -> list[str]:
        globber = Globber(self.repositories, self.repositories.get(repo_name), package)
        return globber.find(list(include), list(exclude), set(kinds), allow_empty)

    def _hint_from_root(self, repository: Repository, label: Label) -> str | None:
        """For a name that finds nothing in its package, but would from the top of the repository."""
        folder, _, name = label.name.rpartition("/")
        if self.repositories.build_file(repository.name, label.name):
            meant = Label(label.repo_name, label.name, name)
        elif folder and name in self.repositories.listing(repository, folder):
            meant = Label(label.repo_name, folder, name)
        else:
            return None
        return f"did you mean '{meant}'?"

    def _check_package_boundary(self, label: Label) -> Computation[None]:
        folder = yield (self._inner_package, label.repo_name, label.package, label.name.rpartition("/")[0])
        if folder:
            meant = Label(label.repo_name, join(label.package, folder), label.name.removeprefix(folder + "/"))
            raise UserError(f"{label} reaches into the package //{meant.package}", hint=f"write {meant}")

    def _inner_package(self, repo_name: str, package: str, folder: str) -> Computation[str | None]:
        """The deepest package that a folder of this one is, or lies in. Many labels have the same folder."""
        while folder:
            if (yield (function_of(self.repositories.build_file), repo_name, join(package, folder))):
                return folder
            folder = folder.rpartition("/")[0]
        return None

    def _build_file(self, repo_name: str, package: str) -> str:
        repository = self.repositories.get(repo_name)
        if name := self.repositories.build_file(repo_name, package):
            return name
        parent, _, last = package.rpartition("/")
        siblings = self.repositories.listing(repository, parent)
        shown = f"{'@' * bool(repo_name)}{repo_name}//{package}"
        if self.repositories.is_deleted(repo_name, package):
            raise UserError(f"there is no package {shown}: --deleted_packages names it")
        if hint := self.repositories.absence(repo_name):
            raise UserError(f"there is no package {shown}", hint=hint)
        if last in siblings or not package:
            raise UserError(f"there is no package {shown}: its folder has no BUILD file")
        nearby = [*(join(parent, each) for each in siblings), *map(os.path.dirname, repository.overlay)]
        raise UserError(f"there is no package {shown}", hint=did_you_mean(package, nearby))

    def _load(
        self, source: Source | None, parser: LabelParser, implicit: list[tuple[Label, str]]
    ) -> Computation[tuple[dict[str, Any], list[Module]]]:
        """The symbols that a file loads, and the modules that hold them."""
        symbols: dict[str, Any] = {}
        modules: list[Module] = []
        for label, name in implicit:
            modules.append((yield (self.module, label)))
            symbols[name] = modules[-1].symbol(name)
        loads = source.loads if source else []
        with contextlib.suppress(UserError):
            self.repositories.expect(parser.parse(x.module).repo_name for x in loads if x.module[:1] == "@")
        for load in loads:
            try:
                label = parser.parse(load.module)
                module: Module = yield (self.module, label)
                self._check_load_visibility(label, parser)
            except Cycle as cycle:
                path = "\n  loads ".join(str(key[1]) for key in cycle.keys if key[0] == self.module)
                raise UserError(f"these files load each other:\n  {path}", load.location) from None
            except UserError as error:
                raise error.at(load.location) from None
            modules.append(module)
            for local, name in load.symbols:
                if name not in module.source.defined:
                    hint = did_you_mean(name, module.source.defined)
                    hint = self.repositories.absence(label.repo_name) or hint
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
        if receiver := declaring.get():
            return receiver.native(name, args, kwargs)
        function: Callable[..., Any] = getattr(self._current(name), name)
        return call_checked(name, function, list(args), kwargs)

    def _module_field(self, name: str) -> Any:
        repo_name = self._current(f"module_{name}").repo_name()
        found = self.repositories.modules().name_and_version(repo_name)
        return found and found[("name", "version").index(name)]


def _call_declaring(name: str, /, *args: Any, **kwargs: Any) -> Any:
    receiver = declaring.get()
    if receiver is None:
        raise UserError(f"native.{name}() can only be called by a macro of a WORKSPACE file")
    return receiver.native(name, args, kwargs)


def covers(specification: str, package: str) -> bool:
    """Whether `//a/b` or `//a/...` takes in a package."""
    path = specification.removeprefix("//")
    if path == "..." or path.endswith("/..."):
        return (package + "/").startswith(path.removesuffix("..."))
    return specification.startswith("//") and path == package
