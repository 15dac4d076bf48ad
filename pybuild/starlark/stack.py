"""The stack of an error, which may pass through starlark-go and compiled code in turn."""

import contextlib
import itertools
from collections.abc import Iterator
from types import TracebackType

from pybuild.errors import Location, UserError

# A place, and the function that it is in. The innermost comes first.
Frames = list[tuple[Location, str]]
# The global of a compiled file that holds its `Code.dots`.
DOTS = "the dots"
_PYTHONS_NAMES = {"<module>": "<toplevel>", "<lambda>": "lambda"}


class Unwinding(Exception):
    """An error on its way out of Starlark."""

    def __init__(self, cause: UserError, frames: Frames) -> None:
        self.cause = cause
        self.frames = frames

    def placed(self) -> UserError:
        if not self.frames or self.cause.location:
            return self.cause
        placed = self.cause.at(self.frames[0][0])
        placed.cause = str(placed)
        placed.context += [
            f"in {function}, called at {caller}"
            for (_, function), (caller, _) in itertools.pairwise(self.frames)
        ]
        return placed


@contextlib.contextmanager
def placing_errors() -> Iterator[None]:
    try:
        yield
    except Unwinding as error:
        raise error.placed() from None


class NoMethod(Exception):
    """A compiled call has not found its method, so the dot is to blame."""

    def __init__(self, cause: UserError) -> None:
        self.cause = cause


def unwinding(error: UserError | Unwinding | NoMethod, traceback: TracebackType | None) -> Unwinding:
    """The error, with the compiled functions that it has left."""
    frames: Frames = []
    dots = {}
    while traceback:
        frame = traceback.tb_frame
        if DOTS in frame.f_globals:
            code, dots = frame.f_code, frame.f_globals[DOTS]
            line, _, column, _ = next(itertools.islice(code.co_positions(), traceback.tb_lasti // 2, None))
            # Python 3.11 makes a function of a comprehension.
            name = frames.pop()[1] if code.co_name.endswith("comp>") else code.co_name
            frames.append(
                (Location(code.co_filename, line or 0, column or 0), _PYTHONS_NAMES.get(name, name))
            )
        traceback = traceback.tb_next
    if isinstance(error, NoMethod) and frames:
        place, name = frames[-1]
        frames[-1] = (Location(place.file, *dots.get(place[1:], place[1:])), name)
    inner = error.frames if isinstance(error, Unwinding) else []
    return Unwinding(error if isinstance(error, UserError) else error.cause, inner + frames[::-1])
