"""Results that outlive the edit of an input which their command did not use, such as a header.

The protocol's key covers every input. So such a result is stored a second time, under a key that covers only
the inputs that were used. To know which keys to try, a client first reads an index of the sets of inputs that
the command has used. Both are well-formed actions with results, since servers check that; nobody runs them.
"""

import contextlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from google.protobuf.message import DecodeError

from pybuild.remote.messages import Message, reapi
from pybuild.spawn import Spawn

# The prunable inputs that a command used, sorted.
Used = tuple[str, ...]

_SETS_KEPT = 8
# A type that every server knows, in the field that the protocol leaves for tools' own use.
_NOTE_TYPE = "type.googleapis.com/google.protobuf.StringValue"
_NOTE_PREFIX = "pybuild used inputs 1 "


@dataclass(frozen=True, slots=True)
class Prunable:
    """The inputs of a spawn that count only if they are used."""

    # Sorted.
    names: Sequence[str]
    # The key of a run that used these. It covers all the `names`, and all else that decides the result.
    key_given: Callable[[Used], str]

    def index(self, spawn: Spawn) -> Spawn:
        """What the index is stored under."""
        return Spawn(("true",), {}, {}, properties=spawn.properties, salt=f"index {self.key_given(())}")

    def pruned(self, spawn: Spawn, used: Used) -> Spawn:
        """What the result of a run that used these is stored under. The salt stands for its inputs."""
        return replace(spawn, inputs={}, installations=(), salt=f"{spawn.salt} {self.key_given(used)}")

    def sets_in(self, result: Message) -> list[Used]:
        """What `add_sets` wrote, if it was for the same names."""
        for note in result.execution_metadata.auxiliary_metadata:
            with contextlib.suppress(DecodeError, ValueError, TypeError):
                text = reapi.StringValue.FromString(note.value).value
                if note.type_url == _NOTE_TYPE and text.startswith(_NOTE_PREFIX):
                    key, masks = json.loads(text.removeprefix(_NOTE_PREFIX))
                    if key == self.key_given(()):
                        return [self._from_mask(mask) for mask in masks[:_SETS_KEPT]]
        return []

    def add_sets(self, result: Message, sets: list[Used]) -> None:
        text = _NOTE_PREFIX + json.dumps([self.key_given(()), [self._mask(s) for s in sets[:_SETS_KEPT]]])
        value = reapi.StringValue(value=text).SerializeToString()
        result.execution_metadata.auxiliary_metadata.add(type_url=_NOTE_TYPE, value=value)

    def _mask(self, used: Used) -> str:
        """A bit for each name, in hex, so that thousands of headers fit in the result itself."""
        chosen = set(used)
        return f"{sum(1 << position for position, name in enumerate(self.names) if name in chosen):x}"

    def _from_mask(self, mask: str) -> Used:
        bits = int(mask, 16)
        return tuple(name for position, name in enumerate(self.names) if bits >> position & 1)
