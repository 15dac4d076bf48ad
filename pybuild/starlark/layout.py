"""The shapes that Python and the prelude must agree on. prelude/1_values.star says what they are for."""

from enum import IntEnum, StrEnum
from typing import NamedTuple

TAG = b"#"
# A struct that holds more tuples than this keeps its fields in a dict.
MAX_WEIGHT = 1000
# A handle ends with END and so many digits, by which its object is found.
END, SERIAL_DIGITS = "\x01", 9
_BETWEEN = "\x02"


class Form(IntEnum):
    """What follows TAG in a tuple."""

    LOOSE_STRUCT = 0
    PREFETCHED = 1
    TIGHT_STRUCT = 2
    KEEPER = 3
    DEPSET = 4
    SET = 5
    HELD = 6
    BUILTIN = 7


class Kind(StrEnum):
    """The first letter of a handle, where the prelude treats its object in a way of its own."""

    COMPILED = "B"
    CONSTRUCTOR = "C"
    FILE = "F"
    INITIALIZED_RULE = "I"
    LABEL = "L"
    NAMESPACE = "N"
    PASSING_WRAPPER = "V"
    TARGET = "T"
    WRAPPER = "W"


class Layout(NamedTuple):
    """A handle that spells out members, so that reading them takes no call to Python.

    The texts come before the number, since handles are sorted by them.
    """

    kind: Kind
    texts: tuple[str, ...]
    number: str = ""

    def prefix(self, *texts: str, number: int | None = None) -> str:
        """A number that is not known is written as dashes."""
        spelled = self.kind + _BETWEEN.join(texts)
        if not self.number:
            return spelled
        return spelled + END + ("-" * _DIGITS if number is None else f"{number:0{_DIGITS}}")

    def readers(self) -> str:
        """A Starlark function for each part, such as `file_path`."""
        kind, serial = self.kind.name.lower(), len(END) + SERIAL_DIGITS
        body = f"x[1:-{serial + (len(END) + _DIGITS if self.number else 0)}]"
        parts = {name: f"str({body}).split({_BETWEEN!r})[{i}]" for i, name in enumerate(self.texts)}
        if len(self.texts) == 1:
            parts = {self.texts[0]: f"str({body})", f"{self.texts[0]}_bytes": body}
        if self.number:
            parts[self.number] = (
                f'None if x[-{serial + 1}] == b"-" else int(str(x[-{serial + _DIGITS}:-{serial}]), 10)'
            )
        return "".join(f"def {kind}_{name}(x): return {value}\n" for name, value in parts.items())


_DIGITS = 7
FILE = Layout(Kind.FILE, ("path",), "short_path_start")
LABEL = Layout(Kind.LABEL, ("repo_name", "package", "name"))
# The label is its handle. The slot is that of all the structs among its providers.
TARGET = Layout(Kind.TARGET, ("label",), "slot")


def declarations() -> str:
    """All this in Starlark, as the start of the prelude."""
    constants = {
        "TAG": f'b"{TAG.decode()}"',
        "MAX_WEIGHT": MAX_WEIGHT,
        **{form.name: form.value for form in Form},
        **{kind.name: f'b"{kind}"' for kind in Kind},
    }
    lines = [f"{name} = {value}\n" for name, value in constants.items()]
    return "".join(lines + [layout.readers() for layout in (FILE, LABEL, TARGET)])
