"""Runs Starlark files and functions, in starlark-go or as compiled code."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import starlark_go

from pybuild.errors import Location, UndefinedName, UserError, did_you_mean
from pybuild.starlark import encoding, layout, wire
from pybuild.starlark.callbacks import MAX_DEPTH, Callbacks, Heap, Module, provided
from pybuild.starlark.compiled import entries
from pybuild.starlark.compiled.calls import for_host
from pybuild.starlark.compiled.running import Run
from pybuild.starlark.desugar import GUARDED, REDEFINED
from pybuild.starlark.evaluation import Evaluation, Finished, Journal, time_limit
from pybuild.starlark.go_errors import CANCELLED, GoErrors
from pybuild.starlark.host import CompiledFunction, Function, Held, HostObject, type_name
from pybuild.starlark.source import Source
from pybuild.starlark.stack import placing_errors
from pybuild.starlark.values import STRUCT, FrozenDict, FrozenList, Struct, frozen

_PRELUDE = "<prelude>"
_UNIVERSE = {"struct": STRUCT, "json": encoding.JSON, "proto": encoding.PROTO}
_STANDARD = "abs all any bool dict float hash int len list max min print range reversed sorted tuple zip"
_NESTING = {
    "_pb_initializers": "lambda c, init: lambda *a, **k: initialized(c, host_enter_init() or init(*a, **k))",
    "_pb_wrappers": "lambda w, c: lambda *a, **k: left(w, c, [f(*p, **n) for f, p, n in enter(w, c + a, k)])",
}

starlark_go.configure_starlark(allow_set=False, allow_global_reassign=True, allow_recursion=False)


@functools.cache
def _prelude() -> str:
    files = sorted(Path(__file__).with_name("prelude").glob("*.star"))
    text = layout.declarations() + "".join(path.read_text() for path in files)
    # Starlark refuses to enter a function twice, so each level of such calls needs a function of its own.
    for name, function in _NESTING.items():
        text += f"{name} = [{', '.join([function] * MAX_DEPTH)}]\n"
    # The callbacks must stay among the globals, so they get names that no user's file may have.
    return re.sub(r"\bhost_", "_pb_host_", text)


def _apart(value: Any) -> Any:
    if type(value) is Struct and wire.must_stay_frozen(value):
        return Struct(value.constructor, value.members)
    return type(value)(value) if type(value) in (FrozenList, FrozenDict) else value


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
        self.report = report
        self._heap = Heap()
        self._callbacks = Callbacks(self._heap, report, self._call_compiled, self._evaluation(()))
        self._function_of = functools.lru_cache(maxsize=256)(self._define)
        # Answers compiled code while this one waits for it.
        self._second: Interpreter | None = None
        self._errors = GoErrors(self._callbacks.repr)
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
        if source.code:
            evaluation = self._evaluation((), source)
            values = self._run_compiled(evaluation, entries.run_module, source, {**_UNIVERSE, **environment})
            return Module(source, values, [keep])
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
        if isinstance(function, CompiledFunction):
            return self._run_compiled(self._evaluation(args), entries.call_for_host, function, args, kwargs)
        with placing_errors():
            return self.call_in_go(function, args, kwargs)

    def call_in_go(self, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        evaluation = self._evaluation((function.in_heap(), kwargs, *args))
        return wire.decode(*self._enter(evaluation, self._starlark.eval, "_pb_call()"))

    def ask(self, definition: str, operands: tuple[Any, ...], needs_heap: bool) -> Any:
        """Calls the function that a text defines. With `needs_heap`, it may call users' functions."""
        if self._occupied and not needs_heap:
            self._second = self._second or Interpreter(self.report)
            # A value knows its place in one heap only.
            return self._second.ask(definition, tuple(map(_apart, operands)), needs_heap)
        return self.call_in_go(self._function_of(definition), operands, {})

    def call_holding(self, function: Function, *args: Any) -> tuple[list[Any], list[Any]]:
        """Calls a rule's implementation, with arguments that it cannot change.

        Gives the values that it returned, and the objects that must live as long as those. A struct
        comes as (its constructor, itself or Held), a host object as itself, and all else as its type's name.
        """
        evaluation = self._evaluation(args)
        if isinstance(function, CompiledFunction):
            returned = self._run_compiled(evaluation, entries.call_implementation, function, args)
            return [provided(x) if isinstance(x, HostObject) else type_name(x) for x in returned], []
        prefetched = [value.prefetched() if isinstance(value, HostObject) else value for value in args]
        with placing_errors():
            if function.resumption and not function.stored:
                evaluation.frozen = evaluation.encoder.encode((None, *prefetched))
                self._resume(evaluation, *function.resumption)
            else:
                evaluation.frozen = evaluation.encoder.encode((function.in_heap(), *prefetched))
                self._enter(evaluation, self._starlark.exec, "_pb_heap = _pb_call_holding()")
        if not any(type(value) is tuple and type(value[1]) is Held for value in evaluation.returned):
            return evaluation.returned, []
        alive = {id(x): x for x in evaluation.encoder.alive if not getattr(x, "transient", False)}
        return evaluation.returned, list(alive.values())

    def read(self, value: Any) -> Any:
        """A copy of a module's symbol, or of another value that may have stayed in starlark-go."""
        if type(value) is not Held:
            return for_host(value)
        evaluation = self._evaluation((value,))
        with placing_errors():
            self._enter(evaluation, self._starlark.exec, "_pb_heap = _pb_copy()")
        return evaluation.returned[0]

    def read_frozen(self, held: Held) -> Any:
        copies = held.slot.copies = held.slot.copies or {}
        if held.key not in copies:
            copies[held.key] = frozen(self.read(held))
        return copies[held.key]

    def close(self) -> None:
        """Go holds the callbacks, which lead back here. Python's collector cannot see that cycle."""
        del self._starlark, self._function_of
        if self._second:
            self._second.close()

    def _define(self, text: str) -> Function:
        """`text` defines one function, and needs no environment."""
        source = Source(text.encode(), "<asked>", declarative=False)
        (name,) = source.defined
        return Function(name, self.run_module(source, {}).symbol(name), True, None)

    def _run_compiled(self, evaluation: Evaluation, entry: Callable[..., Any], *args: Any) -> Any:
        watched, Interpreter.running = Interpreter.running, evaluation
        try:
            with placing_errors():
                return entries.enter(Run(self, evaluation), entry, *args)
        finally:
            Interpreter.running = watched

    def _call_compiled(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """For starlark-go. If the function needs starlark-go in turn, this is called a second time."""
        evaluation = self._callbacks.current
        journal = evaluation.journal = evaluation.journal or Journal()
        journal.to_repeat = journal.answers[::-1]
        result = entries.enter(Run(self, evaluation, journal), entries.call_for_go, function, args, kwargs)
        evaluation.journal = None
        return result

    def _resume(self, evaluation: Evaluation, earlier: Evaluation, answers: int) -> None:
        assert earlier.source
        evaluation.answers = [*earlier.answers[:answers], True]
        with contextlib.suppress(Finished):
            self._enter(evaluation, self._starlark.exec, earlier.text, earlier.source.filename)

    def _evaluation(self, arguments: Iterable[Any], source: Source | None = None) -> Evaluation:
        return Evaluation(arguments, wire.Encoder(self._hold), source)

    def _hold(self, value: wire.Holdable) -> Held | None:
        """None if a plain copy will have to do."""
        if hasattr(value, "held") and self._heap.owns(value.held.slot):
            return value.held
        if self._occupied:
            if not self._callbacks.current.may_start_again(
                len(value.members if isinstance(value, Struct) else value)
            ):
                return None
            raise _Occupied
        slot, evaluation = self._heap.slot(), self._evaluation(())
        evaluation.frozen = evaluation.encoder.encode((value,))
        self._enter(evaluation, self._starlark.exec, f"_pb_heap = _pb_keep({slot.number})")
        value.held = Held(slot, 0)
        return value.held

    def _run_file(self, source: Source, environment: Mapping[str, Any], afterwards: str) -> Evaluation:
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
        self._errors.sources[source.filename] = source
        evaluation.text = f"{header}\n{source.text}\n"
        try:
            # Held now, none of them starts the file again.
            for value in filter(wire.must_stay_frozen, bound.values()):
                self._hold(value)
            with placing_errors():
                self._enter(evaluation, self._starlark.exec, evaluation.text, source.filename)
                # Were it part of the file, each function would keep this state of the heap alive.
                if afterwards:
                    self._enter(Evaluation((), evaluation.encoder), self._starlark.exec, afterwards)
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
                if timed_out and CANCELLED in str(error) and evaluation.seconds() < 0.9 * self._seconds:
                    patience *= self._seconds / max(evaluation.seconds(), self._seconds / 4)
                elif evaluation.postponed is None:
                    raise self._errors.translate(error, evaluation, name) from None
            finally:
                self._occupied = False
            if postponed := evaluation.postponed:
                evaluation.postponed = None
                # If it fails, the next start gets as far as this call, and so can say where it is.
                with evaluation.uncounted(), contextlib.suppress(RuntimeError):
                    postponed()
