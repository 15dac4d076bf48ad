"""Words the errors of starlark-go as the user wrote the file, before it was desugared."""

import contextlib
import re
import weakref
from collections.abc import Callable

import starlark_go

from pybuild.errors import Location, UndefinedName, UserError
from pybuild.starlark.desugar import METHODS
from pybuild.starlark.evaluation import Evaluation, too_long
from pybuild.starlark.host import no_member
from pybuild.starlark.source import Source
from pybuild.starlark.stack import Frames, Unwinding

CANCELLED = "Starlark computation cancelled"
_FRAME = re.compile(r"^  (.+):(\d+):(\d+): in (.+)$", re.MULTILINE)
_REFUSED_ARGUMENTS = re.compile(r"function \w+ (missing|accepts|got) ")


class GoErrors:
    def __init__(self, show: Callable[[str], str]) -> None:
        """`show` turns starlark-go's `repr` of a handle into that of its object."""
        self._show = show
        self.sources: weakref.WeakValueDictionary[str, Source] = weakref.WeakValueDictionary()

    def _locate(self, filename: str, line: int, column: int) -> Location:
        source = self.sources.get(filename)
        return source.original_location(line - 1, column) if source else Location(filename, line - 1)

    def translate(self, error: starlark_go.StarlarkError, evaluation: Evaluation, name: str) -> BaseException:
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
        if evaluation.error is not None and not isinstance(evaluation.error, (UserError, Unwinding)):
            return evaluation.error
        backtrace, _, text = getattr(error, "backtrace", f"\nError: {error}").partition("\nError")
        text = text.partition(": ")[2]
        stack = _FRAME.findall(backtrace)
        # starlark-go blames the first line of a function for the arguments of its call.
        if len(stack) > 1 and _REFUSED_ARGUMENTS.match(text):
            stack.pop()
        frames: Frames = [
            (self._locate(file, int(line), int(column)), function)
            for file, line, column, function in reversed(stack)
            if not file.startswith("<")
        ]
        if isinstance(evaluation.error, Unwinding):
            return Unwinding(evaluation.error.cause, evaluation.error.frames + frames)
        if evaluation.error:
            return Unwinding(evaluation.error, frames)
        if CANCELLED in text:
            return Unwinding(too_long(), frames)
        if frames and backtrace.endswith("in _pb_field"):
            return Unwinding(self._no_field(text, frames[0][0]), frames)
        return Unwinding(UserError(self._reword(text)), frames)

    def _no_field(self, text: str, dot: Location) -> UserError:
        """`_pb_field` has taken the first item of what has none."""
        owner = re.search(r"operation (\w+)\[|not in (dict)", text)
        kind = (owner[1] or owner[2]) if owner else "object"
        source = self.sources.get(dot.file)
        return no_member(f"'{kind}' value", source.name_after(dot) if source else "", METHODS.get(kind, ()))

    def _reword(self, text: str) -> str:
        if "While converting" in text:
            return "a string that is not valid UTF-8 cannot be passed here"
        text = re.sub(r"_pb_(call_)?", "", text).replace(
            "unknown binary op:", "unsupported binary operation:"
        )
        with contextlib.suppress(UserError):
            text = re.sub(r'b"(?:[^"\\]|\\.)*"', lambda match: self._show(match[0]), text)
        return re.sub(r"\bbytes\b", "object", text)
