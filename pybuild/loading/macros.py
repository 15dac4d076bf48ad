"""The symbolic macros that a BUILD file is in the middle of, and the finalizers that wait for its end."""

from collections.abc import Callable
from typing import Any

from pybuild.api.rule import MacroCall
from pybuild.errors import Location, UserError
from pybuild.starlark.host import Call, type_name


class MacroStack:
    def __init__(self) -> None:
        self.current: MacroCall | None = None
        # Where the running finalizer was called.
        self.finalizer_location: Location | None = None
        self._names: set[str] = set()
        self._finalizers: list[tuple[MacroCall, Call, Location]] = []

    def enter(self, macro: MacroCall, call: Call, location: Location) -> Call | None:
        outer = self.current
        if outer and not outer.may_name(macro.name):
            raise UserError(outer.naming_error(macro.name))
        # A macro may hand its own name on to one other.
        if macro.name in self._names and not (outer and outer.name == macro.name):
            raise UserError(f"the name '{macro.name}' is already taken by another macro")
        self._names.add(macro.name)
        if macro.is_finalizer and outer and not outer.is_finalizer:
            raise UserError("a finalizer cannot be called from a macro that is none")
        if macro.is_finalizer and not outer:
            self._finalizers.append((macro, call, location))
            return None
        self.current = macro
        return call

    def leave(self) -> None:
        assert self.current
        self.current = self.current.caller

    def refuse_inside(self, function: str) -> None:
        if self.current:
            raise UserError(f"{function}() cannot be called from a symbolic macro")

    def run_finalizers(self, run: Callable[..., Any]) -> None:
        for macro, call, location in self._finalizers:
            self.current, self.finalizer_location = macro, location
            try:
                if (returned := run(call.function, **call.kwargs)) is not None:
                    raise UserError(f"a macro must return None, not a {type_name(returned)}")
            except UserError as error:
                raise error.within(f"the finalizer '{macro.name}'", location) from None
        self.current = self.finalizer_location = None
