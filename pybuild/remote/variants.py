"""Results whose key is known only once their command has run, such as one that leaves out unread headers.

The protocol's key covers every input and nothing else. So such a result is stored under a key of its own too,
or only there. To know which keys to try, a client first reads an index, which has a note for each of the last
few runs. Both are well-formed actions with results, since servers check that; nobody runs them.
"""

import base64
import contextlib
from dataclasses import replace
from typing import NamedTuple

from google.protobuf.message import DecodeError

from pybuild.remote.messages import Message, reapi
from pybuild.spawn import Spawn

_NOTES_KEPT = 8
# A type that every server knows, in the field that the protocol leaves for tools' own use.
_NOTE_TYPE = "type.googleapis.com/google.protobuf.StringValue"
_NOTE_PREFIX = "pybuild reads 2 "


class Variant(NamedTuple):
    # What all runs of the command share.
    index_key: str
    # It covers all that decides the result.
    key: str
    # What `key` can be worked out from.
    note: bytes
    # Whether the protocol's key covers all that too.
    fits_protocol: bool


def index_of(spawn: Spawn, index_key: str) -> Spawn:
    """What the index is stored under."""
    return Spawn(("true",), {}, {}, properties=spawn.properties, salt=f"index {index_key}")


def variant_of(spawn: Spawn, key: str) -> Spawn:
    """What a variant is stored under. The salt stands for its inputs."""
    return replace(spawn, inputs={}, installations=(), salt=f"{spawn.salt} {key}")


def notes_in(result: Message) -> list[bytes]:
    notes = []
    for note in result.execution_metadata.auxiliary_metadata[:_NOTES_KEPT]:
        with contextlib.suppress(DecodeError, ValueError):
            text = reapi.StringValue.FromString(note.value).value
            if note.type_url == _NOTE_TYPE and text.startswith(_NOTE_PREFIX):
                notes.append(base64.b64decode(text.removeprefix(_NOTE_PREFIX)))
    return notes


def add_notes(result: Message, notes: list[bytes]) -> None:
    for note in notes[:_NOTES_KEPT]:
        value = reapi.StringValue(value=_NOTE_PREFIX + base64.b64encode(note).decode()).SerializeToString()
        result.execution_metadata.auxiliary_metadata.add(type_url=_NOTE_TYPE, value=value)
