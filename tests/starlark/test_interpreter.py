"""Callbacks that run Starlark themselves, or take long."""

import gc
import time
import weakref

import pytest

from pybuild.errors import UserError
from pybuild.starlark.host import HostObject
from pybuild.starlark.interpreter import Interpreter
from pybuild.starlark.source import Source


def run(interpreter, text, name="outer.bzl", **environment):
    return interpreter.run_module(Source(text.encode(), name, declarative=False), environment)


def test_a_callback_may_run_another_file_and_nothing_before_it_happens_twice():
    events = []
    interpreter = Interpreter(lambda _, text: events.append(text))

    def inner(depth: int) -> int:
        text = f"print('in {depth}')\nx = 1 + (inner({depth - 1}) if {depth} else 0)"
        return interpreter.read(run(interpreter, text, "inner.bzl", inner=inner).symbol("x"))

    def note(text: str) -> None:
        events.append(text)

    run(interpreter, "note('before')\nprint(inner(2), inner(0))\nnote('after')", inner=inner, note=note)
    assert events == ["before", "in 2", "in 1", "in 0", "in 0", "3 1", "after"]


def test_an_error_of_a_nested_callback_is_placed_at_its_call():
    interpreter = Interpreter(lambda *_: None)

    def inner() -> None:
        run(interpreter, "x = 1", "inner.bzl")
        raise UserError("no such repository")

    with pytest.raises(UserError, match=r"outer.bzl:2:\d+: no such repository"):
        run(interpreter, "x = 1\ninner()", inner=inner)


def test_neither_waiting_nor_the_work_of_a_slow_object_counts_against_the_limit(monkeypatch):
    monkeypatch.setenv("PYBUILD_STARLARK_TIMEOUT", "0.1")
    events = []

    class Fetcher(HostObject):
        is_slow = True
        methods = ("unpack",)

        def unpack(self) -> None:
            events.append("unpack")
            end = time.thread_time() + 0.15
            while time.thread_time() < end:
                pass

    def wait() -> None:
        events.append("wait")
        time.sleep(1)

    interpreter = Interpreter(lambda _, text: events.append(text))
    run(interpreter, "fetcher.unpack()\nwait()\nprint('done')", fetcher=Fetcher(), wait=wait)
    assert events == ["unpack", "wait", "done"]


def test_a_closed_interpreter_is_freed_though_its_callbacks_lead_back_to_it():
    def closed():
        interpreter = Interpreter(lambda *_: interpreter)
        run(interpreter, "print(1)")
        interpreter.close()
        return weakref.ref(interpreter)

    reference = closed()
    gc.collect()
    assert reference() is None
