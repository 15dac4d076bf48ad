"""`cquery --output=starlark`: a function of the user's makes the line of each target."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from pybuild.analysis.analyzer import Analyzer
from pybuild.api.configuration import NATIVE_OPTIONS
from pybuild.api.depset import depset
from pybuild.api.label import Label, LabelParser
from pybuild.api.providers import (
    AnyProvider,
    ConfigMatchingInfo,
    DeclaredToolchainInfo,
    DefaultInfo,
    OutputGroupInfo,
    Provider,
)
from pybuild.api.target import Target
from pybuild.api.transition import NATIVE_OPTION
from pybuild.errors import ExitCode, Location, UserError
from pybuild.query.configured import Configured, ConfiguredGraph
from pybuild.query.evaluation import reach
from pybuild.starlark.display import starlark_repr, starlark_str
from pybuild.starlark.host import Builtin, Function, HostObject
from pybuild.starlark.source import Source
from pybuild.starlark.values import struct

EXPRESSION_FLAG = "--starlark:expr"
_START = "def format(target): return ("
# Users' structs stay in starlark-go, where only `target[provider]` finds them.
_PROVIDERS = b"""
def providers(target):
    found = listed(target)
    return found and {name: target[x] if type(x) == "Provider" else x for name, x in found.items()}
"""
_HIDDEN = (ConfigMatchingInfo, DeclaredToolchainInfo)


class StarlarkFormat:
    def __init__(self, analyzer: Analyzer, graph: ConfiguredGraph, text: bytes, filename: str) -> None:
        """With EXPRESSION_FLAG for a file's name, `text` is what `format` returns."""
        self._analyzer = analyzer
        self._graph = graph
        self._home = functools.cache(self._find_home)
        if filename == EXPRESSION_FLAG:
            text = b"%s%s\n)" % (_START.encode(), text)
        listed = {"listed": Builtin("providers", self._providers)}
        self._helper = analyzer.interpreter.run_module(
            Source(_PROVIDERS, "<cquery>", declarative=False), listed
        )
        environment = {
            "providers": self._helper.symbol("providers"),
            "build_options": Builtin("build_options", _build_options),
            "depset": depset,
            "Label": Builtin("Label", self._label),
        }
        try:
            source = Source(text, filename, declarative=False)
            if source.loads:
                raise UserError("this file cannot load another", source.loads[0].location)
            self._module = analyzer.interpreter.run_module(source, environment)
            defined = "format" in source.defined and analyzer.interpreter.read(self._module.symbol("format"))
            if not isinstance(defined, Function) or len(source.parameters.get("format", "_")) != 1:
                raise UserError("it must define the function format(target)", Location(filename))
        except UserError as error:
            placed = _as_typed(error)
            raise UserError(placed.message, placed.location, placed.hint, ExitCode.BAD_COMMAND_LINE) from None
        self._function = defined

    def lines(self, nodes: list[Configured], report: Callable[[UserError], None]) -> Iterator[str]:
        """As in Bazel, a target for which the function fails is reported, and the rest go on."""
        for node in nodes:
            try:
                value = self._analyzer.interpreter.call(self._function, self._graph.target(node))
            except UserError as error:
                report(_as_typed(error).noting(f"for {self._graph.name(node)}"))
                continue
            if isinstance(value, HostObject):
                yield starlark_str(value)
            else:
                yield value if isinstance(value, str) else starlark_repr(value)

    def _label(self, input: str | Label) -> Label:
        return self._analyzer.loader.repositories.parser("", "").parse(input)

    def _providers(self, target: Target) -> dict[str, Any] | None:
        """Under each name, a provider that the target has, or a value that stands for one of Bazel's own."""
        if not (target.rule or target.is_file):
            return None
        own: dict[str, Any] = {self._key(key, target): key for key in target.providers if key not in _HIDDEN}
        if target.incompatible:
            own["IncompatiblePlatformProvider"] = struct()
        own["FileProvider"] = struct(files_to_build=target.files)
        own["FilesToRunProvider"] = target.files_to_run
        if not (target.is_file or target.incompatible):
            own[OutputGroupInfo.name] = OutputGroupInfo
        return own | {DefaultInfo.name: DefaultInfo}

    def _key(self, provider: AnyProvider, target: Target) -> str:
        """A provider of the user's goes by its file and its name, and a built-in one by its name."""
        if not isinstance(provider, Provider):
            return provider.name
        kinds = (each.rule.kind for each in _with_dependencies(target) if each.rule)
        homes = (self._home(provider, kind.defined_in) for kind in kinds if kind.defined_in)
        home = next(filter(None, homes), None)
        if home is None or home.repo_name == "pybuild":
            return provider.name
        return f"{home.starlark_str() if home.repo_name else home}%{provider.name}"

    def _find_home(self, provider: Provider, user: Label) -> Label | None:
        """Of the files that have the provider under its own name, the one that got it from no other."""
        loads = self._graph.declared.loads
        holders = {file for file in reach([user], loads) if self._has(file, provider)}
        return next((file for file in holders if not holders & reach(loads(file), loads)), None)

    def _has(self, file: Label, provider: Provider) -> bool:
        module = self._analyzer.engine.get(self._analyzer.loader.module, file)
        if provider.name not in module.source.defined:
            return False
        return self._analyzer.interpreter.read(module.symbol(provider.name)) is provider


def _with_dependencies(target: Target) -> Iterator[Target]:
    """A rule may pass on a provider whose file it never loads."""
    yield target
    yield from (each for entries in target.dependencies.values() for _, each, _ in entries)


def _build_options(target: Target) -> dict[str, Any] | None:
    configuration = (target.alias or target).configuration
    if configuration is None:
        return None
    options = {NATIVE_OPTION + name: configuration[name] for name in NATIVE_OPTIONS}
    parse = LabelParser("", "").parse
    options[NATIVE_OPTION + "platforms"] = [parse(configuration.platform)] if configuration.platform else []
    for name, value in configuration.options.items():
        if name not in NATIVE_OPTIONS:
            options[name.removeprefix("@@") if name.startswith("@@//") else name] = value
    return {name: list(value) if isinstance(value, tuple) else value for name, value in options.items()}


def _as_typed(error: UserError) -> UserError:
    """Places an error in the flag's own text."""
    place = error.location
    if not place or place.file != EXPRESSION_FLAG:
        return error
    column = max(place.column - len(_START), 1) if place.line == 1 else place.column
    return UserError(error.message, place._replace(column=column), error.hint)
