"""What compiled code can ask of the interpreter that runs it."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol

from pybuild.errors import Location, UserError
from pybuild.starlark.evaluation import Evaluation, Journal
from pybuild.starlark.host import Function, Held
from pybuild.starlark.stack import Unwinding


class StarlarkGo(Protocol):
    report: Callable[[Location, str], None]

    def call_in_go(self, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any: ...

    def ask(self, definition: str, operands: tuple[Any, ...], needs_heap: bool) -> Any: ...

    def read_frozen(self, held: Held) -> Any: ...


@dataclass(slots=True)
class Run:
    go: StarlarkGo
    evaluation: Evaluation
    # Only while starlark-go waits for this run, which may then have to start again.
    journal: Journal | None = None


running: ContextVar[Run] = ContextVar("running")


def ask_go(parameters: str, body: str, *operands: Any, needs_heap: bool = False) -> Any:
    """What a function with this body returns in starlark-go, for copies of the operands."""
    try:
        return running.get().go.ask(f"def asked({parameters}):\n  {body}", operands, needs_heap)
    except Unwinding as error:
        cause: UserError = error.cause
        raise cause from None
