"""Runs a declarative file that loads nothing, such as MODULE.bazel."""

from collections.abc import Mapping

from pybuild.errors import Location, UserError
from pybuild.starlark.interpreter import Interpreter
from pybuild.starlark.source import Source

# Each script has an interpreter of its own, since one may start while another runs.
_running: list[Interpreter] = []
_idle: list[Interpreter] = []


def run_script(source: bytes, filename: str, predeclared: Mapping[str, object]) -> None:
    """The file may `load` only names that are predeclared."""
    parsed = Source(source, filename, declarative=True)
    environment = dict(predeclared)
    for load in parsed.loads:
        for local, name in load.symbols:
            if name not in predeclared:
                raise UserError(f"'{name}' of {load.module} cannot be loaded in this file", load.location)
            environment[local] = predeclared[name]
    _running.append(_idle.pop() if _idle else Interpreter(lambda location, text: None))
    try:
        _running[-1].run_file(parsed, environment)
    finally:
        _idle.append(_running.pop())


def caller() -> Location:
    """The top-level call that the running script is making."""
    return _running[-1].caller()
