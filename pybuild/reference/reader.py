"""Loads .bzl and BUILD files to look at them. It takes no lock, writes nothing and fetches no toolchain."""

import ast
import os
import threading
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pybuild.api.label import Label, join
from pybuild.engine.files import Files, Watcher
from pybuild.engine.memo import Engine
from pybuild.errors import Location, UserError, did_you_mean
from pybuild.events import Events
from pybuild.loading.loader import Loader
from pybuild.loading.package import Package
from pybuild.repositories.catalog import RULES_DIR, Repositories, Repository, RepositoryOptions
from pybuild.repositories.toolchain import repositories as toolchains
from pybuild.repositories.toolchain.pins import default_pin_file, read_pins
from pybuild.starlark.callbacks import Module
from pybuild.starlark.interpreter import Interpreter
from pybuild.starlark.loads import extract_loads
from pybuild.store.installation import Installation


@dataclass(frozen=True, slots=True)
class Symbol:
    """A top-level name, in the file that really defines it."""

    file: Label
    name: str
    statement: ast.stmt
    # The comment just above the statement.
    comment: str


class _Repositories(Repositories):
    local_only = False

    def get(self, name: str) -> Repository:
        if name in toolchains.NAMES:
            return _empty_toolchain(name)
        if self.local_only and name not in ("", "pybuild", *os.listdir(f"{RULES_DIR}/repos")):
            raise UserError(f"@{name} might have to be fetched")
        return super().get(name)

    def expect(self, names: Iterable[str]) -> None:
        if not self.local_only:
            super().expect(names)


def _empty_toolchain(name: str) -> Repository:
    """Enough of a toolchain to load the rules that use it."""
    pin = next(iter(read_pins(default_pin_file(RULES_DIR)).values()))[name]
    constants = {
        f"{name.upper()}_VERSION": pin.version,
        f"{name.upper()}_MAJOR": int(pin.version.partition(".")[0]),
        "PINNED": True,
        "PROGRAMS": {},
        "LIBRARIES": {},
    }
    version = "".join(f"{key} = {value!r}\n" for key, value in constants.items())
    installation = Installation(name, pin.identity, os.devnull, relocatable=True)
    return Repository(name, installation.path, installation=installation, overlay={"version.bzl": version})


class Reader:
    def __init__(
        self,
        workspace: str = RULES_DIR,
        options: RepositoryOptions | None = None,
        events: Events | None = None,
    ) -> None:
        """With no options, only the workspace and the built-in repositories can be read."""
        self._engine = Engine(threading.Event())
        self._interpreter = Interpreter(Events().printed)
        files = Files(self._engine, Watcher(), ())
        self.repositories = _Repositories(
            workspace, self._engine, files, events or Events(), self._interpreter, self._module
        )
        self.repositories.local_only = options is None
        self.repositories.configure(options or RepositoryOptions(cache_dir=""))
        self._loader = Loader(self._engine, self.repositories, self._interpreter)
        self._parsed: dict[Label, tuple[list[str], ast.Module]] = {}

    def package(self, name: str) -> Package:
        package: Package = self._engine.get(self._loader.package, "", name)
        return package

    def public_names(self, file: Label) -> list[str]:
        return [name for name in self._module(file).source.defined if not name.startswith("_")]

    def symbol(self, file: Label, name: str) -> Symbol:
        found = self.find(file, name)
        if found is None:
            raise UserError(
                f"{file} does not define '{name}'", hint=did_you_mean(name, self.public_names(file))
            )
        return found

    def find(self, file: Label, name: str) -> Symbol | None:
        """Follows `load` and `a = b` to the definition."""
        for load in self._module(file).source.loads:
            if original := dict(load.symbols).get(name):
                parser = self.repositories.parser(file.repo_name, file.package)
                return self.find(parser.parse(load.module), original)
        lines, tree = self._parse(file)
        for statement in tree.body:
            if name in _bound_by(statement):
                if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Name):
                    return self.find(file, statement.value.id) or Symbol(file, name, statement, "")
                return Symbol(file, name, statement, _comment_above(lines, statement.lineno))
        return None

    def value(self, symbol: Symbol) -> Any:
        """None for a value that cannot leave Starlark, such as a function."""
        try:
            return self._interpreter.read(self._module(symbol.file).symbol(symbol.name))
        except UserError:
            return None

    def _module(self, file: Label) -> Module:
        module: Module = self._engine.get(self._loader.module, file)
        return module

    def _parse(self, file: Label) -> tuple[list[str], ast.Module]:
        if file not in self._parsed:
            repository = self.repositories.get(file.repo_name)
            data = self.repositories.read(repository.name, join(file.package, file.name)) or b""
            lines = [line.decode("utf-8-sig") for line in data.splitlines()]
            text, _ = extract_loads("\n".join(lines), lambda _: Location(str(file)))
            with warnings.catch_warnings(action="ignore"):
                self._parsed[file] = lines, ast.parse(text)
        return self._parsed[file]


def _bound_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.Assign):
        return [node.id for node in ast.walk(statement.targets[0]) if isinstance(node, ast.Name)]
    return [statement.name] if isinstance(statement, ast.FunctionDef) else []


def _comment_above(lines: list[str], line: int) -> str:
    start = line - 1
    while start and lines[start - 1].startswith("#"):
        start -= 1
    return " ".join(text.removeprefix("#").strip() for text in lines[start : line - 1])
