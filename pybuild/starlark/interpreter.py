"""Runs Starlark files and functions, and words their errors as the user wrote them."""

import contextlib
import itertools
import os
import re
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import starlark_go

from pybuild.errors import Location, UserError, did_you_mean
from pybuild.starlark import encoding, wire
from pybuild.starlark.callbacks import Callbacks, Evaluation, Heap, Module
from pybuild.starlark.host import STRUCT, Function, Held
from pybuild.starlark.source import Source

_PRELUDE = "<prelude>"
_FRAME = re.compile(r"^  (.+):(\d+):(\d+): in (.+)$", re.MULTILINE)
# Built-in functions that the prelude has its own version of.
_REDEFINED = {"dir", "enumerate", "fail", "getattr", "hasattr", "repr", "str", "type"}
_UNIVERSE = {"struct": STRUCT, "json": encoding.JSON, "proto": encoding.PROTO}
_IDLE = Evaluation(())
_STANDARD = "abs all any bool dict float hash int len list max min print range reversed sorted tuple zip"

starlark_go.configure_starlark(allow_set=False, allow_global_reassign=True, allow_recursion=False)


def time_limit() -> float:
    """The seconds that one file or one call of a function may take."""
    return float(os.environ.get("PYBUILD_STARLARK_TIMEOUT", 20))


class Interpreter:
    # What any interpreter is running now, for a watchdog on another thread.
    running: ClassVar[Evaluation | None] = None

    def __init__(self, report: Callable[[Location, str], None]) -> None:
        """`report` is given what `print` prints."""
        self._heap = Heap()
        self._callbacks = Callbacks(self._heap, report)
        self._sources: weakref.WeakValueDictionary[str, Source] = weakref.WeakValueDictionary()
        self._seconds = time_limit()
        self._starlark = starlark_go.Starlark()
        names = [name for name in vars(Callbacks) if not name.startswith("_")]
        self._starlark.set(
            _pb_heap=None,
            _pb_struct=wire.encode(STRUCT, []),
            **{f"_pb_host_{name}": self._guarded(getattr(self._callbacks, name)) for name in names},
        )
        prelude = Path(__file__).with_name("prelude.star").read_text()
        # The callbacks must stay among the globals, so they get names that no user's file may have.
        self._starlark.exec(re.sub(r"\bhost_", "_pb_host_", prelude), filename=_PRELUDE)
        self._forget([name for name in self._starlark.globals() if not name.startswith("_pb_")])

    def caller(self) -> Location:
        """The top-level call that a BUILD file or script is making."""
        current = self._callbacks.current
        return Location(current.source.filename if current.source else "", *current.site)

    def run_module(self, source: Source, environment: Mapping[str, Any], keep: Any = None) -> Module:
        """Runs a .bzl file. `environment` holds its loaded symbols too; `keep` lives as long as it does."""
        slot = self._heap.slot()
        exports = ", ".join(f'"{name}": {name}' for name in source.defined)
        evaluation = self._run_file(
            source, environment, f"_pb_heap = _pb_export({slot.number}, {{{exports}}})"
        )
        module = Module(source, slot, [keep, *evaluation.alive])
        self._heap.add(module)
        return module

    def run_file(self, source: Source, environment: Mapping[str, Any]) -> None:
        """Runs a file for the calls that it makes."""
        self._run_file(source, environment, "")

    def call(self, function: Function, *args: Any) -> Any:
        """Calls a function, and gives a copy of what it returns."""
        evaluation = Evaluation((_held(function), *args))
        return wire.decode(self._enter(evaluation, self._starlark.eval, "_pb_call()"))

    def call_holding(self, function: Function, *args: Any) -> tuple[list[Any], list[Any]]:
        """Calls a rule's implementation.

        Gives the values that it returned, and the objects that must live as long as those. A struct
        comes as (its constructor, Held), a host object as itself, and anything else as its type's name.
        """
        evaluation = Evaluation((_held(function), *args))
        self._enter(evaluation, self._starlark.exec, "_pb_heap = _pb_call_holding()")
        if not any(type(value) is tuple for value in evaluation.returned):
            return evaluation.returned, []
        return evaluation.returned, list({id(x): x for x in evaluation.alive if not x.transient}.values())

    def read(self, held: Held) -> Any:
        """A copy of a value that stayed in Starlark."""
        evaluation = Evaluation((held,))
        return wire.decode(self._enter(evaluation, self._starlark.eval, "_pb_read()"))

    def _run_file(self, source: Source, environment: Mapping[str, Any], footer: str) -> Evaluation:
        loaded = [local for load in source.loads for local, _ in load.symbols]
        available = {**_UNIVERSE, **environment}
        bound = {name: available[name] for name in (*source.free, *loaded) if name in available}
        bound["_pb_file"] = source.filename
        redefined = [name for name in source.free if name in _REDEFINED and name not in bound]
        # Everything is bound on one extra first line, so each file has an environment of its own.
        header = f"[{', '.join(bound)}] = _pb_bindings()" + "".join(f"; {n} = _pb_{n}" for n in redefined)
        evaluation = Evaluation(bound.values(), source)
        self._sources[source.filename] = source
        text = f"{header}\n{source.text}\n{footer}\n"
        try:
            self._enter(evaluation, self._starlark.exec, text, source.filename)
        except UserError as error:
            if undefined := re.fullmatch(r"name '(.*)' is not defined", error.message):
                known = [*available, *source.defined, *_REDEFINED, *_STANDARD.split()]
                error.hint = did_you_mean(undefined[1], known) or error.hint
            raise
        self._forget(list({*bound, *redefined, *source.defined}))
        return evaluation

    def _forget(self, names: list[str]) -> None:
        # Popping converts the value, so it is emptied first.
        self._starlark.set(**dict.fromkeys(names))
        for name in names:
            self._starlark.pop(name)

    def _guarded(self, callback: Callable[..., Any]) -> Callable[..., Any]:
        callbacks = self._callbacks

        def guarded(*args: Any) -> Any:
            try:
                return callback(*args)
            except RecursionError:
                callbacks.current.error = UserError("this value is nested too deeply")
            except BaseException as error:
                callbacks.current.error = error
            raise RuntimeError

        return guarded

    def _enter(self, evaluation: Evaluation, run: Callable[..., Any], text: str, name: str = _PRELUDE) -> Any:
        self._callbacks.current = Interpreter.running = evaluation
        try:
            return run(text, filename=name, timeout=self._seconds)
        except starlark_go.StarlarkError as error:
            raise self._translate(error, evaluation, name) from None
        finally:
            self._callbacks.current, Interpreter.running = _IDLE, None

    def _locate(self, filename: str, line: int, column: int) -> Location:
        source = self._sources.get(filename)
        return source.original_location(line - 1, column) if source else Location(filename, line - 1)

    def _translate(
        self, error: starlark_go.StarlarkError, evaluation: Evaluation, name: str
    ) -> BaseException:
        if isinstance(error, starlark_go.SyntaxError):
            return UserError(f"syntax error: {error.msg}", self._locate(name, error.line, error.column))
        if isinstance(error, starlark_go.ResolveError):
            first = error.errors[0]
            undefined = re.match(r"undefined: (\w+)(?: \(did you mean (?!_pb_)(\w+))?", first.msg)
            return UserError(
                f"name '{undefined[1]}' is not defined" if undefined else first.msg,
                self._locate(name, first.line, first.column),
                f"did you mean '{undefined[2]}'?" if undefined and undefined[2] else None,
            )
        if evaluation.error is not None and not isinstance(evaluation.error, UserError):
            return evaluation.error
        backtrace, _, text = getattr(error, "backtrace", f"\nError: {error}").partition("\nError")
        cause = evaluation.error or UserError(self._reword(text.partition(": ")[2]))
        frames = [
            (self._locate(file, int(line), int(column)), function)
            for file, line, column, function in reversed(_FRAME.findall(backtrace))
            if not file.startswith("<")
        ]
        if not frames or cause.location:
            return cause
        placed = cause.at(frames[0][0])
        placed.context += [
            f"in {function}, called at {caller}" for (_, function), (caller, _) in itertools.pairwise(frames)
        ]
        return placed

    def _reword(self, text: str) -> str:
        if "timed out" in text:
            return f"evaluation took more than {self._seconds:g} seconds"
        if "While converting" in text:
            return "a string that is not valid UTF-8 cannot be passed here"
        text = re.sub(r"_pb_", "", text)
        with contextlib.suppress(UserError):
            text = re.sub(r'b"(?:[^"\\]|\\.)*"', lambda match: self._callbacks.repr(match[0]), text)
        return re.sub(r"\bbytes\b", "object", text)


def _held(function: Function) -> Held:
    if not function.stored:
        raise UserError(f"'{function.name}' belongs to a definition that is no global of a .bzl file")
    return function.held
