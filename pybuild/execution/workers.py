"""Bazel's protocol for persistent workers: a tool is started once, and serves one action after another."""

import functools
import hashlib
import json
import os
import re
import shlex
from base64 import b64encode
from typing import Any

from pybuild.execution.command import Command
from pybuild.spawn import SpawnResult, WorkerCall
from pybuild.store.content import Blob

_FLAG_FILE = re.compile(r"(?:@(?!@)|--?flagfile=)(.+)")
# The output is a string in the protocol. As bytes, it need not be UTF-8.
_SCHEMA = {
    "Input": ["bytes path 1", "bytes digest 2"],
    "WorkRequest": ["repeated bytes arguments 1", "repeated Input inputs 2"],
    "WorkResponse": ["int32 exit_code 1", "bytes output 2"],
}


def call_for(command: Command, host_identity: str) -> WorkerCall:
    """The request has the lines of the flag files that end the command. With none, it has every argument."""
    spawn, is_json = command.spawn, command.policy.worker_protocol == "json"
    start, arguments = list(spawn.argv), list[str]()
    while len(start) > 1 and (named := _FLAG_FILE.fullmatch(start[-1])) and named[1] in spawn.inputs:
        start.pop()
        with open(spawn.inputs[named[1]].origin, "rb") as file:
            arguments[:0] = map(os.fsdecode, file.read().splitlines())
    if len(start) == len(spawn.argv):
        start, arguments = start[:1], start[1:]
    start.append("--persistent_worker")
    # A worker lives on only while all that it was started with stays the same.
    started_with = (start, spawn.env, command.tools_digest, host_identity, is_json)
    key = hashlib.sha256(ascii(started_with).encode()).hexdigest()
    digests = {
        path: blob.sha256.encode() for path, (blob, _) in spawn.inputs.items() if isinstance(blob, Blob)
    }
    request = _json_request(arguments, digests) if is_json else _proto_request(arguments, digests)
    return WorkerCall(key, tuple(start), is_json, request)


def result_of(call: WorkerCall, ended: SpawnResult) -> SpawnResult | None:
    """None if the worker gave no response that can be read."""
    if ended.response is None:
        return None
    try:
        exit_code, output = (
            _json_response(ended.response) if call.is_json else _proto_response(ended.response)
        )
    except ValueError:
        return None
    return ended._replace(exit_code=exit_code, log=output + ended.log)


def complaint(call: WorkerCall, ended: SpawnResult) -> str:
    problem = "ended" if ended.response is None else f"wrote {ended.response[:200]!r} in place of a response"
    said = ended.log.decode(errors="replace").strip()
    text = f"the worker `{shlex.join(call.argv)}` {problem}, so its actions run as plain commands"
    return f"{text}. It said:\n{said}" if said else text


def _json_request(arguments: list[str], digests: dict[str, bytes]) -> bytes:
    inputs = [{"path": path, "digest": b64encode(digest).decode()} for path, digest in digests.items()]
    return json.dumps({"arguments": arguments, "inputs": inputs, "requestId": 0}).encode() + b"\n"


def _json_response(data: bytes) -> tuple[int, bytes]:
    fields = json.loads(data)
    if not isinstance(fields, dict):
        raise ValueError("a response is an object")
    exit_code = fields.get("exitCode", fields.get("exit_code")) or 0
    return int(str(exit_code)), str(fields.get("output") or "").encode(errors="replace")


@functools.cache
def _messages() -> Any:
    from pybuild.remote.messages import message_classes

    return message_classes(_SCHEMA)


def _proto_request(arguments: list[str], digests: dict[str, bytes]) -> bytes:
    import io

    from google.protobuf import proto

    inputs = [{"path": os.fsencode(path), "digest": digest} for path, digest in digests.items()]
    request = _messages().WorkRequest(arguments=map(os.fsencode, arguments), inputs=inputs)
    proto.serialize_length_prefixed(request, stream := io.BytesIO())
    return stream.getvalue()


def _proto_response(data: bytes) -> tuple[int, bytes]:
    import io

    from google.protobuf import message, proto

    try:
        response = proto.parse_length_prefixed(_messages().WorkResponse, stream := io.BytesIO(data))
    except message.DecodeError as error:
        raise ValueError(error) from None
    if response is None or stream.read(1):
        raise ValueError("it is not one response")
    return response.exit_code, response.output
