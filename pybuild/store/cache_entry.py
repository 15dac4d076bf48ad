"""The bytes of the disk cache's records: a checksum, a line of JSON, then raw data.

Other users write these files too, so they hold plain data only and are checked when read.
"""

import hashlib
import json
import math
from typing import Any

from pybuild.store.content import ActionResult, Blob, Content, Link, Tree
from pybuild.store.materialize import WrongContent, is_well_formed


def encode_result(key: str, result: ActionResult, inline: dict[str, bytes]) -> bytes:
    """`inline` holds, by SHA-256, the blobs that travel inside the record."""
    header = [
        {path: _plain(content) for path, content in result.outputs.items()},
        result.seconds,
        [(sha256, len(data)) for sha256, data in inline.items()],
    ]
    return _seal(key, header, b"".join([*inline.values(), result.log]))


def decode_result(key: str, record: bytes) -> tuple[ActionResult, dict[str, bytes]]:
    try:
        (plain_outputs, seconds, sizes), data = _unseal(key, record)
        outputs = {path: _content(plain) for path, plain in plain_outputs.items()}
        inline, offset = {}, 0
        for sha256, size in sizes:
            inline[sha256] = data[offset : offset + size]
            offset += size
        if math.isfinite(seconds) and all(map(is_well_formed, outputs.values())):
            return ActionResult(outputs, data[offset:], seconds), inline
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise WrongContent(key) from error
    raise WrongContent(key)


def encode_data(key: str, data: bytes) -> bytes:
    return _seal(key, None, data)


def decode_data(key: str, record: bytes) -> bytes:
    try:
        return _unseal(key, record)[1]
    except (ValueError, RecursionError) as error:
        raise WrongContent(key) from error


def _seal(key: str, header: object, data: bytes) -> bytes:
    body = json.dumps(header).encode() + b"\n" + data
    return _checksum(key, body) + b"\n" + body


def _unseal(key: str, record: bytes) -> tuple[Any, bytes]:
    checksum, _, body = record.partition(b"\n")
    if checksum != _checksum(key, body):
        raise WrongContent(key)
    header, _, data = body.partition(b"\n")
    return json.loads(header.decode()), data


def _checksum(key: str, body: bytes) -> bytes:
    # With the key in it, a record that lands under another name is as damaged as a truncated one.
    return hashlib.sha256(key.encode() + body).hexdigest().encode()


def _plain(content: Content) -> object:
    if isinstance(content, Tree):
        return {path: _plain(entry) for path, entry in content.entries}
    return content.target if isinstance(content, Link) else content


def _content(plain: Any) -> Content:
    if isinstance(plain, dict):
        return Tree(tuple((path, _leaf(entry)) for path, entry in plain.items()))
    return _leaf(plain)


def _leaf(plain: Any) -> Blob | Link:
    if isinstance(plain, str):
        return Link(plain)
    sha256, size, executable = plain
    return Blob(sha256, int(size), bool(executable))
