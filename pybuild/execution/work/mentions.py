"""The names of files that a command line or a file spells."""

import functools
import os
import re

from pybuild.execution.reads import name_code
from pybuild.execution.scanning import Text, read_text, spelled_names
from pybuild.execution.work.folder import ABSOLUTE
from pybuild.execution.work.names import NO_WORD, WORD
from pybuild.store.content import Blob

WHOLE_PATH = re.compile(ABSOLUTE.pattern + r"""([^\s"';:,|&<>()\\]*)""")
_CHANGE_OF_FOLDER = re.compile(rf"\bcd {WHOLE_PATH.pattern}")
_RELATIVE_PATH = re.compile(r"""(?<![^\s=:<>"'(@])[\w.][\w./+-]*""")
_HOST_PATH = re.compile(r"(?<![^\s:=])/[\w./+-]*")
_LAST_NAME = re.compile(r"(?<![\w.+-])[\w.+-]++(?!/)", re.ASCII)
_LIBRARY = re.compile(r"(?<!\S)-l([\w.+-]+)")
_WORD_WITH_A_DOT = re.compile(r"(?<![\w+-])[\w+-]++(?:\.[\w+-]++)+", re.ASCII)
_ASKS_FOR_A_SIZE = re.compile(r"file\s*\(\s*SIZE\b|\bstat\b|\bgetsize\b|compare_files")
_LARGEST_SCANNED = 1 << 20


class Unreadable(Exception):
    """A file has changed since the command read it, so what it spelled is not known."""


def paths_in_command(line: str, cwd: str) -> tuple[list[str], list[str]]:
    """The whole paths, and what the other words would be as paths from `cwd` or from any `cd`."""
    words, starts = set(_RELATIVE_PATH.findall(line)), {cwd, *_CHANGE_OF_FOLDER.findall(line)}
    relative = [os.path.normpath(os.path.join(start, word)) for start in starts for word in words]
    return list(map(os.path.normpath, WHOLE_PATH.findall(line))), relative


def names_in_command(line: str) -> set[int]:
    # A whole path counts as it is, or else is the host's.
    names = _LAST_NAME.findall(_HOST_PATH.sub(" ", WHOLE_PATH.sub(" ", line)))
    names += (f"lib{name}.a" for name in _LIBRARY.findall(line))
    return {*map(name_code, names), *(() if line.isascii() else [NO_WORD])}


@functools.lru_cache(1 << 15)
def included_names(text: Text) -> frozenset[int]:
    return frozenset(map(name_code, spelled_names(text)))


@functools.lru_cache(1 << 12)
def mentioned_names(text: Text, is_script: bool) -> frozenset[int]:
    """Any word of a script may be a file's name. Of other files, only a word with a dot is taken for one."""
    content = _content(text)
    if is_script or content.startswith("#!"):
        return frozenset(
            [*map(name_code, set(WORD.findall(content))), *(() if content.isascii() else [NO_WORD])]
        )
    return frozenset(map(name_code, set(_WORD_WITH_A_DOT.findall(content))))


@functools.lru_cache(1 << 12)
def measured_names(script: Text) -> frozenset[int]:
    """The words of the lines in which it asks for a size, which opens no file."""
    content = _content(script)
    lines = filter(_ASKS_FOR_A_SIZE.search, content.splitlines()) if _ASKS_FOR_A_SIZE.search(content) else ()
    return frozenset(name_code(word) for line in lines for word in WORD.findall(line))


def _content(text: Text) -> str:
    assert isinstance(text.version, Blob)
    data = read_text(text) if text.version.size <= _LARGEST_SCANNED else b""
    if data is None:
        raise Unreadable
    return data.decode("latin-1")
