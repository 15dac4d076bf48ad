"""Evaluates WORKSPACE. A `load` may need a repository that the lines above it declare, so the file is run
in parts that each begin at one, and only as far as a question needs."""

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pybuild.api.label import Label, LabelParser
from pybuild.api.repository_rule import declaring
from pybuild.engine.memo import Cycle, memoized
from pybuild.errors import Location, UserError, did_you_mean
from pybuild.repositories import ids
from pybuild.repositories.modules.declarations import (
    FETCHING_RULES,
    Call,
    Declared,
    Module,
    Registration,
    checked_repository_name,
)
from pybuild.repositories.modules.declaring import Declarations
from pybuild.repositories.modules.module_file import checked_patterns, refuse_execution_platforms
from pybuild.repositories.modules.root import Root
from pybuild.repositories.services import Services
from pybuild.starlark.host import Builtin
from pybuild.starlark.source import Source


@dataclass(eq=False)
class _Part:
    """The state at the end of a part."""

    module: Module
    symbols: dict[str, Any]
    # The files that hold the symbols' values.
    alive: list[Any]


class WorkspaceFile:
    def __init__(self, services: Services, root: Root, canonical_name: Callable[[str, str], str]) -> None:
        self._services = services
        self._engine = services.engine
        self._root = root
        self._parser = LabelParser("", "", canonical_name)

    def namer(self) -> ids.Namer:
        return ids.Namer(self._services.builtin, self._root.namer().toolchains)

    def module(self, canonical: str) -> Module | None:
        """What the file says before it loads anything but @bazel_tools."""
        is_ours = isinstance(self.namer().identify(canonical), ids.BuiltIn | ids.Part)
        return None if is_ours else self._part(0).module

    def canonical_name(self, apparent: str, seen_from: str) -> str:
        """Every repository sees every other by its own name, unless it has a `repo_mapping`."""
        namer, overrides = self.namer(), self._root.overrides()
        is_ours = namer.is_built_in(seen_from) and seen_from not in overrides
        if is_ours or apparent == "bazel_tools":
            return apparent
        # The file is running, and what it has declared so far has been seen.
        with contextlib.suppress(Cycle):
            if apparent not in overrides and apparent == self._part(0).module.name:
                return ""
            apparent = self._renames(seen_from).get(f"@{apparent}", apparent).lstrip("@")
            may_collide = apparent in namer.toolchains and apparent not in overrides
            if may_collide and any(apparent in state.repositories for state in self._states()):
                return namer.of_rule("", apparent)
        return apparent

    def mapping(self, canonical: str) -> Mapping[str, str]:
        start = self.module(canonical) or Module()
        mapping = {name: self.namer().of_rule("", name) for name in start.repositories}
        return mapping | ({start.name: ""} if start.name else {})

    def declaration(self, canonical: str) -> Declared:
        call = self._call(canonical)
        attributes = {key: value for key, value in call.attributes.items() if key != "repo_mapping"}
        return Declared(call._replace(attributes=attributes), "")

    def named_repositories(self) -> list[tuple[str, str]]:
        return [(name, "") for name in list(self._states())[-1].repositories]

    def toolchains(self, defining: str, position: int) -> list[Registration] | None:
        return None if position else [Registration(each, "") for each in list(self._states())[-1].toolchains]

    def _renames(self, canonical: str) -> Mapping[str, str]:
        try:
            return (self._call(canonical).attributes.get("repo_mapping") if canonical else None) or {}
        except UserError:
            # A flag may give a repository that the file does not declare.
            if canonical in self._root.overrides():
                return {}
            raise

    def _call(self, canonical: str) -> Call:
        repository = self.namer().identify(canonical)
        name = repository.name if isinstance(repository, ids.OfRule) else canonical
        known: list[str] = []
        try:
            for state in self._states():
                known = list(state.repositories)
                if call := state.repositories.get(name):
                    return call
        except Cycle:
            problem = f"WORKSPACE needs the repository '@{name}' before it has declared it"
            raise UserError(problem, hint=did_you_mean(name, known)) from None
        raise ids.Undeclared(f"WORKSPACE declares no repository '@{name}'", hint=did_you_mean(name, known))

    def _states(self) -> Iterator[Module]:
        return (self._part(number).module for number in range(len(self._texts()[1])))

    @memoized
    def _texts(self) -> tuple[str, list[bytes]]:
        """The file's name and its parts. Each is padded, so that its lines keep their numbers."""
        for name in ("WORKSPACE.bazel", "WORKSPACE"):
            if (data := self._services.files.read(os.path.join(self._services.workspace, name))) is not None:
                break
        loads = Source(data or b"", name, declarative=True).loads
        lines = (data or b"").splitlines(keepends=True)
        cuts = {load.location.line - 1 for load in loads if not load.module.startswith("@bazel_tools//")}
        bounds = itertools.pairwise([0, *sorted(cuts), len(lines)])
        return name, [b"\n" * first + b"".join(lines[first:end]) for first, end in bounds]

    @memoized
    def _part(self, number: int) -> _Part:
        services = self._services
        filename, texts = self._texts()
        before = self._part(number - 1) if number else _Part(Module(), {}, [])
        source = Source(texts[number], filename, declarative=True)
        symbols, alive = dict(before.symbols), list(before.alive)
        for load in source.loads:
            try:
                label = self._parser.parse(load.module)
                alive.append(services.load(label))
            except Cycle:
                raise UserError(f"{load.module} is needed in order to load itself", load.location) from None
            except UserError as error:
                raise error.at(load.location) from None
            for local, name in load.symbols:
                if name not in alive[-1].source.defined:
                    hint = did_you_mean(name, alive[-1].source.defined)
                    raise UserError(f"{label} does not define '{name}'", load.location, hint)
                symbols[local] = alive[-1].symbol(name)
        declarations = _OfWorkspace(before.module, services.interpreter.caller)
        environment = {
            **{name: Builtin(name, functools.partial(declarations.fetch, name)) for name in FETCHING_RULES},
            **{name: getattr(declarations, name) for name in ("workspace", *declarations.functions)},
            "Label": Builtin("Label", self._parser.parse),
        }
        token = declaring.set(declarations)
        try:
            ran = services.interpreter.run_module(source, environment | symbols, keep=alive)
        finally:
            declaring.reset(token)
        symbols |= {name: ran.symbol(name) for name in source.defined}
        # What an earlier part declared may be in use already, so it stays.
        declarations.module.repositories |= before.module.repositories
        return _Part(declarations.module, symbols, [*alive, ran])


class _OfWorkspace(Declarations):
    functions = (
        *Declarations.functions,
        "bind",
        "local_repository",
        "new_local_repository",
        "register_execution_platforms",
        "register_toolchains",
    )

    def __init__(self, before: Module, caller: Callable[[], Location]) -> None:
        super().__init__(caller)
        self._before = before
        self.module.name, self.module.toolchains = before.name, list(before.toolchains)

    def known(self) -> dict[str, Call]:
        return self.module.repositories | self._before.repositories

    def workspace(self, *, name: str) -> None:
        self.module.name = checked_repository_name(name)

    def fetch(self, rule: str, /, *, name: str, **attributes: Any) -> None:
        self.add(name, rule, attributes, FETCHING_RULES[rule])

    def local_repository(self, *, name: str, **attributes: Any) -> None:
        self.fetch("local_repository", name=name, **attributes)

    def new_local_repository(self, *, name: str, **attributes: Any) -> None:
        self.fetch("new_local_repository", name=name, **attributes)

    def bind(self, *, name: str, actual: str | Label | None = None) -> None:
        """There is no package //external, which is what a target that uses one of these is told."""

    def register_toolchains(self, *patterns: str) -> None:
        self.module.toolchains += checked_patterns(patterns)

    def register_execution_platforms(self, *patterns: str) -> None:
        if patterns:
            raise refuse_execution_platforms()
