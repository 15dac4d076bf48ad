"""Runs Starlark files and functions, and words their errors as the user wrote them."""

import contextlib
import functools
import itertools
import re
import weakref
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import starlark_go

from pybuild.errors import Location, UndefinedName, UserError, did_you_mean
from pybuild.starlark import encoding, wire
from pybuild.starlark.callbacks import MAX_DEPTH, Callbacks, Heap, Module
from pybuild.starlark.desugar import GUARDED, METHODS, REDEFINED
from pybuild.starlark.evaluation import Evaluation, Finished, time_limit
from pybuild.starlark.host import STRUCT, Frozen, Function, Held, HostObject, no_member
from pybuild.starlark.source import Source

_PRELUDE = "<prelude>"
_FRAME = re.compile(r"^  (.+):(\d+):(\d+): in (.+)$", re.MULTILINE)
_UNIVERSE = {"struct": STRUCT, "json": encoding.JSON, "proto": encoding.PROTO}
_CANCELLED = "Starlark computation cancelled"
_STANDARD = "abs all any bool dict float hash int len list max min print range reversed sorted tuple zip"
_NESTING = {
    "_pb_initializers": "lambda c, init: lambda *a, **k: initialized(c, host_enter_init() or init(*a, **k))",
    "_pb_wrappers": "lambda w, c: lambda *a, **k: left(w, c, [f(*p, **n) for f, p, n in enter(w, c + a, k)])",
}

starlark_go.configure_starlark(allow_set=False, allow_global_reassign=True, allow_recursion=False)


@functools.cache
def _prelude() -> str:
    text = "".join(path.read_text() for path in sorted(Path(__file__).with_name("prelude").glob("*.star")))
    # Starlark refuses to enter a function twice, so each level of such calls needs a function of its own.
    for name, function in _NESTING.items():
        text += f"{name} = [{', '.join([function] * MAX_DEPTH)}]\n"
    # The callbacks must stay among the globals, so they get names that no user's file may have.
    return re.sub(r"\bhost_", "_pb_host_", text)


class _Occupied(BaseException):
    """A callback needs to run Starlark. The binding would deadlock, so the outer evaluation must yield."""


class Interpreter:
    """A callback may use the interpreter too, from the same thread.

    It is then unwound at that point and called a second time, so it should change nothing before.
    """

    # What any interpreter is running now, for a watchdog on another thread.
    running: ClassVar[Evaluation | None] = None

    def __init__(self, report: Callable[[Location, str], None]) -> None:
        """`report` is given what `print` prints."""
        self._heap = Heap()
        self._callbacks = Callbacks(self._heap, report, self._evaluation(()))
        self._sources: weakref.WeakValueDictionary[str, Source] = weakref.WeakValueDictionary()
        self._seconds = time_limit()
        self._occupied = False
        self._starlark = starlark_go.Starlark()
        names = [name for name in vars(Callbacks) if not name.startswith("_")]
        self._starlark.set(
            _pb_heap=None,
            _pb_frozen=None,
            _pb_struct=wire.handle_of(STRUCT),
            **{f"_pb_host_{name}": self._guarded(getattr(self._callbacks, name)) for name in names},
        )
        self._starlark.exec(_prelude(), filename=_PRELUDE)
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
        module = Module(source, slot, [keep, *evaluation.encoder.alive])
        self._heap.add(module)
        return module

    def run_file(self, source: Source, environment: Mapping[str, Any]) -> None:
        """Runs a file for the calls that it makes."""
        self._run_file(source, environment, "")

    def call(self, function: Function, /, *args: Any, **kwargs: Any) -> Any:
        """Calls a function, and gives a copy of what it returns."""
        evaluation = self._evaluation((function.in_heap(), kwargs, *args))
        return wire.decode(*self._enter(evaluation, self._starlark.eval, "_pb_call()"))

    def call_holding(self, function: Function, *args: Any) -> tuple[list[Any], list[Any]]:
        """Calls a rule's implementation, with arguments that it cannot change.

        Gives the values that it returned, and the objects that must live as long as those. A struct
        comes as (its constructor, Held), a host object as itself, and anything else as its type's name.
        """
        evaluation = self._evaluation(args)
        prefetched = [value.prefetched() if isinstance(value, HostObject) else value for value in args]
        if function.resumption and not function.stored:
            evaluation.frozen = evaluation.encoder.encode((None, *prefetched))
            self._resume(evaluation, *function.resumption)
        else:
            evaluation.frozen = evaluation.encoder.encode((function.in_heap(), *prefetched))
            self._enter(evaluation, self._starlark.exec, "_pb_heap = _pb_call_holding()")
        if not any(type(value) is tuple for value in evaluation.returned):
            return evaluation.returned, []
        alive = {id(x): x for x in evaluation.encoder.alive if not x.transient}
        return evaluation.returned, list(alive.values())

    def read(self, held: Held) -> Any:
        """A copy of a value that stayed in Starlark."""
        return wire.decode(*self._enter(self._evaluation((held,)), self._starlark.eval, "_pb_read()"))

    def close(self) -> None:
        """Go holds the callbacks, which lead back here. Python's collector cannot see that cycle."""
        del self._starlark

    def _resume(self, evaluation: Evaluation, earlier: Evaluation, answers: int) -> None:
        assert earlier.source
        evaluation.answers = [*earlier.answers[:answers], True]
        with contextlib.suppress(Finished):
            self._enter(evaluation, self._starlark.exec, earlier.text, earlier.source.filename)

    def _evaluation(self, arguments: Iterable[Any], source: Source | None = None) -> Evaluation:
        return Evaluation(arguments, wire.Encoder(self._hold), source)

    def _hold(self, frozen: Frozen) -> Held:
        if frozen.held is None or not self._heap.owns(frozen.held.slot):
            slot, evaluation = self._heap.slot(), self._evaluation(())
            evaluation.frozen = evaluation.encoder.encode((frozen.value,))
            self._enter(evaluation, self._starlark.exec, f"_pb_heap = _pb_keep({slot.number})")
            frozen.held = Held(slot, 0)
        return frozen.held

    def _run_file(self, source: Source, environment: Mapping[str, Any], footer: str) -> Evaluation:
        loaded = [local for load in source.loads for local, _ in load.symbols]
        available = {**_UNIVERSE, **environment}
        bound = {name: available[name] for name in (*source.free, *loaded) if name in available}
        bound["_pb_file"] = source.filename
        replaced = REDEFINED | (GUARDED & source.passed_around)
        derived = {name: f"_pb_{name}" for name in source.free if name in replaced and name not in bound}
        if "print" in derived:
            derived["print"] = "_pb_print(_pb_file, 0, 0)"
        for name in source.called:
            derived[f"_pb_call_{name}"] = f"_pb_ready({name})" if name in bound else "None"
        # Everything is bound on one extra first line, so each file has an environment of its own.
        header = f"[{', '.join(bound)}] = _pb_bindings()" + "".join(
            f"; {n} = {v}" for n, v in derived.items()
        )
        evaluation = self._evaluation(bound.values(), source)
        self._sources[source.filename] = source
        evaluation.text = f"{header}\n{source.text}\n{footer}\n"
        try:
            self._enter(evaluation, self._starlark.exec, evaluation.text, source.filename)
        except UndefinedName as error:
            known = [*available, *source.defined, *sorted(REDEFINED - {"bytes"}), *_STANDARD.split()]
            error.hint = did_you_mean(error.name, known) or error.hint
            raise
        self._forget(list({*bound, *derived, *source.defined}))
        return evaluation

    def _forget(self, names: list[str]) -> None:
        # Popping converts the value, so it is emptied first.
        self._starlark.set(**dict.fromkeys(names))
        for name in names:
            self._starlark.pop(name)

    def _guarded(self, callback: Callable[..., Any]) -> Callable[..., Any]:
        callbacks = self._callbacks

        def guarded(*args: Any) -> Any:
            evaluation = callbacks.current
            if evaluation.to_repeat:
                return evaluation.to_repeat.pop()
            if evaluation.error is None:
                try:
                    answer = callback(*args)
                    evaluation.answers.append(answer)
                    return answer
                except _Occupied:
                    evaluation.postponed = functools.partial(guarded, *args)
                except RecursionError:
                    evaluation.error = UserError("this value is nested too deeply")
                except BaseException as error:
                    evaluation.error = error
            raise RuntimeError

        return guarded

    def _enter(self, evaluation: Evaluation, run: Callable[..., Any], text: str, name: str = _PRELUDE) -> Any:
        if self._occupied:
            raise _Occupied
        outer, watched = self._callbacks.current, Interpreter.running
        self._callbacks.current = Interpreter.running = evaluation
        try:
            return self._run_to_the_end(evaluation, run, text, name)
        finally:
            self._callbacks.current, Interpreter.running = outer, watched

    def _run_to_the_end(self, evaluation: Evaluation, run: Callable[..., Any], text: str, name: str) -> Any:
        patience = self._seconds
        while True:
            evaluation.start()
            if evaluation.frozen is not None:
                self._starlark.set(_pb_frozen=evaluation.frozen)
            self._occupied = True
            try:
                return run(text, filename=name, timeout=patience)
            except starlark_go.StarlarkError as error:
                timed_out = isinstance(error, starlark_go.EvalTimeoutError)
                # The binding's limit is wall time, which also passes for a stopped or waiting process.
                if timed_out and _CANCELLED in str(error) and evaluation.seconds() < 0.9 * self._seconds:
                    patience *= self._seconds / max(evaluation.seconds(), self._seconds / 4)
                elif evaluation.postponed is None:
                    raise self._translate(error, evaluation, name) from None
            finally:
                self._occupied = False
            if postponed := evaluation.postponed:
                evaluation.postponed = None
                # If it fails, the next start gets as far as this call, and so can say where it is.
                with evaluation.uncounted(), contextlib.suppress(RuntimeError):
                    postponed()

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
            place = self._locate(name, first.line, first.column)
            undefined = re.match(
                r"undefined: (?:_pb_call_)?(\w+)(?: \(did you mean (?!_pb_)(\w+))?", first.msg
            )
            if undefined:
                return UndefinedName(undefined[1], place, undefined[2] and f"did you mean '{undefined[2]}'?")
            return UserError(first.msg, place)
        if evaluation.error is not None and not isinstance(evaluation.error, UserError):
            return evaluation.error
        backtrace, _, text = getattr(error, "backtrace", f"\nError: {error}").partition("\nError")
        text = text.partition(": ")[2]
        cause = evaluation.error or UserError(self._reword(text))
        frames = [
            (self._locate(file, int(line), int(column)), function)
            for file, line, column, function in reversed(_FRAME.findall(backtrace))
            if not file.startswith("<")
        ]
        if frames and not evaluation.error and backtrace.endswith("in _pb_field") and _CANCELLED not in text:
            cause = self._no_field(text, frames[0][0])
        if not frames or cause.location:
            return cause
        placed = cause.at(frames[0][0])
        placed.cause = str(placed)
        placed.context += [
            f"in {function}, called at {caller}" for (_, function), (caller, _) in itertools.pairwise(frames)
        ]
        return placed

    def _no_field(self, text: str, dot: Location) -> UserError:
        """`_pb_field` has taken the first item of what has none."""
        owner = re.search(r"operation (\w+)\[|not in (dict)", text)
        kind = (owner[1] or owner[2]) if owner else "object"
        source = self._sources.get(dot.file)
        return no_member(f"'{kind}' value", source.name_after(dot) if source else "", METHODS.get(kind, ()))

    def _reword(self, text: str) -> str:
        if _CANCELLED in text:
            return f"evaluation took more than {self._seconds:g} seconds"
        if "While converting" in text:
            return "a string that is not valid UTF-8 cannot be passed here"
        text = re.sub(r"_pb_(call_)?", "", text)
        with contextlib.suppress(UserError):
            text = re.sub(r'b"(?:[^"\\]|\\.)*"', lambda match: self._callbacks.repr(match[0]), text)
        return re.sub(r"\bbytes\b", "object", text)
