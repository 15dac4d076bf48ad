"""The `json` and `proto` modules."""

import json
import math
from typing import Any

from pybuild.errors import UserError
from pybuild.starlark.host import HostObject, Namespace, type_name
from pybuild.starlark.values import Set, Struct

_NO_DEFAULT = object()


def _plain(value: Any) -> Any:
    if isinstance(value, Struct):
        value = value.members
    elif isinstance(value, Set):
        value = value.items
    elif isinstance(value, HostObject) and value.starlark_type == "dict":
        value = {key: value.starlark_index(key) for key in value.starlark_iterate()}
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise UserError("a dict's keys must be strings to be encoded")
        return {key: _plain(value[key]) for key in sorted(value)}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise UserError(f"cannot encode the non-finite float {value}")
    if value is None or isinstance(value, (str, int, float)):
        return value
    raise UserError(f"cannot encode a value of type '{type_name(value)}'")


def to_json(x: Any) -> str:
    return json.dumps(_plain(x), separators=(",", ":"), ensure_ascii=False)


def _decode(x: str, default: Any = _NO_DEFAULT) -> Any:
    try:
        return json.loads(x)
    except (ValueError, RecursionError) as error:
        if default is _NO_DEFAULT:
            raise UserError(f"invalid JSON: {error}") from None
        return default


def _indent(s: str, *, prefix: str = "", indent: str = "\t") -> str:
    return json.dumps(_decode(s), indent=indent, ensure_ascii=False).replace("\n", "\n" + prefix)


def _encode_indent(x: Any, *, prefix: str = "", indent: str = "\t") -> str:
    return _indent(to_json(x), prefix=prefix, indent=indent)


def to_text_proto(x: Struct) -> str:
    return "".join(line + "\n" for line in _proto_lines(x))


def _proto_lines(message: Struct) -> list[str]:
    lines: list[str] = []
    for name, value in message.items:
        if isinstance(value, dict):
            value = [Struct(message.constructor, {"key": k, "value": v}) for k, v in value.items()]
        for item in value if isinstance(value, list) or type(value) is tuple else [value]:
            if isinstance(item, Struct):
                lines += [f"{name} {{", *("  " + line for line in _proto_lines(item)), "}"]
            elif item is not None:
                lines.append(f"{name}: {to_json(item)}")
    return lines


JSON = Namespace("json", encode=to_json, decode=_decode, indent=_indent, encode_indent=_encode_indent)
PROTO = Namespace("proto", encode_text=to_text_proto)
