"""What the text of the files that a command read says of it, where no depfile does."""

import functools
import os
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from pybuild.store.content import Blob
from pybuild.store.materialize import WrongContent, read_chunks, verified

# What -march=native and its kin mean depends on the processor.
NATIVE = re.compile(rb"(=|(arch|cpu|tune)\s+(-Xclang\s+)?)native")
ASSEMBLY = re.compile(rb"\b_*asm_*\b|incbin|\.include\b", re.IGNORECASE)
# The C library's headers are full of assembly that reads no file.
ASSEMBLERS_READS = re.compile(rb"incbin|\.include\s", re.IGNORECASE)
# Each pattern needs one of these, which are far quicker to look for.
_CLUES = {NATIVE: (b"native",), ASSEMBLERS_READS: (b"incbin", b"INCBIN", b".include", b".INCLUDE")}

PROBES: tuple[bytes, ...] = (b"__has_include", b"__has_include_next", b"__has_include__", b"__has_embed")
_COMMENT_OR_STRING = re.compile(
    rb"""//[^\n]*|/\*.*?\*/|(R"([^\s()"]*)\(.*?\)\2"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])')""", re.DOTALL
)
_MAY_NAME_A_FILE = re.compile(rb"#[ \t]*(?:include|import|embed|define|if|elif)(?:\\\r?\n|[^\n\0])*")
_RELATIVE_PATH = re.compile(rb'[<"]([^/<>"\s][^<>"\n]*)(?=[>"])')
_DIRECTIVE = re.compile(rb"^[ \t]*#[ \t]*(?:(?:el)?if\b|define[ \t]+(\w+)(?:\(([^)]*)\))?)(.*)", re.MULTILINE)
_FILE_NAME = re.compile(rb"""\s*\(\s*[<"]([^>"]+)[>"]""")
_OPERAND = re.compile(rb"\s*\(\s*(\w+)\s*\)")
_AFTER_DEFINED = re.compile(rb"\bdefined\s*\(?\s*$")


class Text(NamedTuple):
    """A file on this machine."""

    path: str
    # What it held, or else something that changes when it does.
    version: Blob | str


class _Probing(NamedTuple):
    names: tuple[str, ...]
    # Macros that hand their argument on to a probe, and so are probes too.
    wrappers: tuple[bytes, ...]


@functools.lru_cache(1 << 15)
def may_hold(text: Text, pattern: re.Pattern[bytes]) -> bool:
    """True also if the file is only remote, or has just changed."""
    data = read_text(text)
    if data is None:
        return True
    return any(clue in data for clue in _CLUES.get(pattern, (b"",))) and bool(pattern.search(data))


@functools.lru_cache(1 << 15)
def spelled_names(text: Text) -> frozenset[str]:
    """All that looks like a relative path in its directives, even in those that are skipped."""
    lines = b"\n".join(_MAY_NAME_A_FILE.findall(read_text(text) or b""))
    return frozenset(map(os.fsdecode, _RELATIVE_PATH.findall(lines)))


def probed_names(texts: Collection[Text]) -> set[str] | None:
    """What the C preprocessor may have asked `__has_include` about. None if that cannot be told."""
    names: set[str] = set()
    known, probes = set(PROBES), PROBES
    while probes:
        wrappers: set[bytes] = set()
        for text in texts:
            if (probing := _probing(text, probes)) is None:
                return None
            names.update(probing.names)
            wrappers.update(probing.wrappers)
        probes = tuple(sorted(wrappers - known))
        known |= wrappers
    return names


@functools.lru_cache(1 << 16)
def _probing(text: Text, probes: tuple[bytes, ...]) -> _Probing | None:
    data = read_text(text)
    if data is None:
        return None
    names, wrappers = [], []
    if any(probe in data for probe in probes):
        for macro, parameters, rest in _uses(data, probes):
            if name := _FILE_NAME.match(rest):
                if not parameters.isdisjoint(re.findall(rb"\w+", name[1])):
                    return None
                names.append(os.fsdecode(name[1]))
            elif macro and (
                not rest.strip() or ((operand := _OPERAND.match(rest)) and operand[1] in parameters)
            ):
                wrappers.append(macro)
            else:
                return None
    return _Probing(tuple(names), tuple(wrappers))


def _uses(data: bytes, probes: tuple[bytes, ...]) -> Iterator[tuple[bytes | None, set[bytes], bytes]]:
    """For each use: the macro that is being defined and its parameters, and the rest of the line."""
    joined = re.sub(rb"\\\r?\n", b"", data.removeprefix(b"\xef\xbb\xbf"))
    code = _COMMENT_OR_STRING.sub(lambda found: found[1] or b" ", joined)
    probe = re.compile(rb"\b(?:%s)\b" % b"|".join(probes))
    for directive in _DIRECTIVE.finditer(code):
        macro, parameters, line = directive.groups()
        for use in probe.finditer(line):
            if not _AFTER_DEFINED.search(line, 0, use.start()):
                names = re.findall(rb"\w+", (parameters or b"").replace(b"...", b" __VA_ARGS__"))
                yield macro, set(names), line[use.end() :]


def read_text(text: Text) -> bytes | None:
    """None if it is only remote, or has just changed."""
    try:
        if isinstance(blob := text.version, Blob):
            return b"".join(verified(blob, read_chunks(text.path, blob.size))) if blob.size else b""
        with open(text.path, "rb") as file:
            return file.read()
    except (WrongContent, OSError):
        return None
