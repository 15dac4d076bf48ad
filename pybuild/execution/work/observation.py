"""Works out what a command read of its work folder, and which names it may have looked for there.

The kernel tells which files were opened, but not which were looked for in vain. A command can look only for
a name that it has from somewhere, so those are taken from its command line and from the files that it read.
"""

import functools
import os
import re
from array import array
from collections.abc import Iterable, Iterator

from pybuild.execution.command import Command
from pybuild.execution.depfile import parse_depfile
from pybuild.execution.host_paths import LINKED_FILE
from pybuild.execution.keys import command_text
from pybuild.execution.reads import Reads, name_code
from pybuild.execution.scanning import (
    ASSEMBLERS_READS,
    NATIVE,
    Text,
    may_hold,
    probed_names,
    read_text,
    spelled_names,
)
from pybuild.execution.work.folder import ABSOLUTE, NOTHING
from pybuild.sandbox.layer import FILE, REMOVED, WORK_FOLDER
from pybuild.sandbox.protocol import WorkEntry
from pybuild.spawn import SpawnResult
from pybuild.store.content import Blob
from pybuild.store.installation import SANDBOX_FOLDER

_PATH_IN_COMMAND = re.compile(ABSOLUTE.pattern + r"""([^\s"';:,|&<>()\\]*)""")
_CHANGE_OF_FOLDER = re.compile(rf"\bcd {_PATH_IN_COMMAND.pattern}")
_RELATIVE_PATH = re.compile(r"""(?<![^\s=:<>"'(@])[\w.][\w./+-]*""")
_HOST_PATH = re.compile(r"(?<![^\s:=])/[\w./+-]*")
_LAST_NAME = re.compile(r"(?<![\w.+-])[\w.+-]++(?!/)")
_LIBRARY = re.compile(r"(?<!\S)-l([\w.+-]+)")
_WORD = re.compile(rb"[\w.+-]+")
_WORD_WITH_A_DOT = re.compile(rb"(?<![\w+-])[\w+-]++(?:\.[\w+-]++)+")
_PREPROCESSED = re.compile(r".*\.([ch](c|h|pp|xx|\+\+)?|[CHS]|cl|cuh?|hip|mm?|inc|inl|def|[it]pp|tcc)")
_SCRIPT = re.compile(r".*(\.(cmake|py|sh|bash|pl|awk|mk|ninja|rsp)|/Makefile)")
# A compiler may follow the link by which a remote worker shows the execution root.
_IN_WORK_FOLDER = re.compile(rf"/(.*?/)??{WORK_FOLDER}/")
_IN_TOOLCHAIN = re.compile(rf"(?:{SANDBOX_FOLDER}|.*?/execroot_*/external)/([^/]+)")
_LARGEST_SCANNED = 1 << 20


def observe(command: Command, ran: SpawnResult) -> tuple[Reads, bool]:
    """Also says whether all its declared paths exist, without which it is always run."""
    observation = _Observation(command, ran)
    return observation.reads(), observation.has_all_paths()


class _Observation:
    def __init__(self, command: Command, ran: SpawnResult) -> None:
        assert command.work
        self._command = command
        self._folder = command.work
        self._declared = command.work.declared
        self._opened = ran.work_opened
        self._line = command_text(command.recipe)
        self._written: dict[str, WorkEntry] = {}
        if (layer := command.action.layer) and layer.path in ran.outputs:
            self._written = command.work.layers.entries(layer.path, ran.outputs[layer.path])
        self._listed, self._elsewhere = self._depfile()

    def has_all_paths(self) -> bool:
        def exists(path: str | None) -> bool:
            entry = path and (self._written.get(path) or self._folder.entry(path))
            # One that leads out of the work folder is taken to be there.
            return entry[0] != REMOVED if entry else path is None

        paths = (*self._declared.inputs, *self._declared.outputs)
        return all(exists(path) or exists(self._folder.resolve(path)) for path in paths)

    def reads(self) -> Reads:
        folder, declared = self._folder, self._declared
        paths = {*self._listed, *self._named(), *declared.inputs, *declared.outputs}
        if self._opened is None:
            paths.update(filter(None, map(folder.resolve, list(paths))))
        opened = set(self._opened or ()) | (self._listed if self._opened else paths)
        texts = {path: text for path in opened if (text := folder.text(path))}
        if self._opened is None and not self._is_depfile_enough(texts):
            paths.update(folder.sources.listing.entries, folder.stack.entries)
            return Reads(work=tuple(sorted(paths)))
        paths |= opened
        codes = None if declared.seeks_any_name else self._sought(opened, texts)
        paths.update(list(self._links_used(paths, codes)))
        scripts = (text for path, text in texts.items() if _SCRIPT.fullmatch(path))
        return Reads(
            work=tuple(sorted(paths)),
            sought=None if codes is None else array("I", sorted(codes)).tobytes(),
            processor=any(may_hold(text, NATIVE) for text in scripts),
        )

    def _named(self) -> list[str]:
        """The paths on its command line, with their folders. A relative one may start from any `cd`."""
        starts = {self._declared.cwd, *_CHANGE_OF_FOLDER.findall(self._line)}
        words = set(_RELATIVE_PATH.findall(self._line))
        relative = [os.path.normpath(os.path.join(start, word)) for start in starts for word in words]
        whole = list(map(os.path.normpath, _PATH_IN_COMMAND.findall(self._line)))
        # A file can be made only where its folder is.
        folders = _with_folders(path.rpartition("/")[0] for path in (*whole, *relative))
        made_in = _with_folders(path.rpartition("/")[0] for path in self._written)
        return [*whole, *folders, *filter(self._folder.entry, (*relative, *made_in))]

    def _depfile(self) -> tuple[set[str], list[str]]:
        """Its paths in the work folder, and all others."""
        inside, elsewhere = set[str](), list[str]()
        kind, _, origin = self._written.get(self._declared.depfile, NOTHING)
        if kind == FILE:
            with open(origin, "rb") as file:
                names = parse_depfile(os.fsdecode(file.read()))
            for name in names:
                if found := _IN_WORK_FOLDER.match(name):
                    inside.add(os.path.normpath(name[found.end() :]))
                elif name.startswith("/"):
                    elsewhere.append(name)
                else:
                    inside.add(os.path.normpath(os.path.join(self._declared.cwd, name)))
        return inside, elsewhere

    def _is_depfile_enough(self, texts: dict[str, Text]) -> bool:
        """Where nothing has watched. No compiler lists what its assembler reads."""
        headers = (text for path, text in texts.items() if not LINKED_FILE.fullmatch(path))
        return bool(self._listed) and not any(may_hold(text, ASSEMBLERS_READS) for text in headers)

    def _sought(self, opened: set[str], texts: dict[str, Text]) -> set[int] | None:
        """None if a file of any name could matter."""
        is_compile = any(_PREPROCESSED.fullmatch(path) for path in self._listed)
        headers, codes = [], set[int]()
        for path, text in texts.items():
            if _PREPROCESSED.fullmatch(path) or (is_compile and path in self._listed):
                headers.append(text)
                codes |= _included_names(text)
            elif not LINKED_FILE.fullmatch(path):
                codes |= _mentioned_names(text, bool(_SCRIPT.fullmatch(path)))
        if self._opened is None and not all(map(_IN_TOOLCHAIN.match, self._elsewhere)):
            return None  # It read a remote worker's own headers.
        probed = probed_names([*headers, *filter(None, map(self._outside_text, self._elsewhere))])
        if probed is None:
            return None
        # A whole path counts as it is, or else is the host's.
        relative = _HOST_PATH.sub(" ", _PATH_IN_COMMAND.sub(" ", self._line))
        names = [*opened, *self._elsewhere, *probed, *_LAST_NAME.findall(relative)]
        names += (f"lib{name}.a" for name in _LIBRARY.findall(self._line))
        return codes.union(name_code(name) for name in names if not name.endswith("/"))

    def _outside_text(self, name: str) -> Text | None:
        """None for a temporary file."""
        if (found := _IN_TOOLCHAIN.match(name)) and (
            tool := self._command.inputs.installations.get(found[1])
        ):
            return Text(tool.path + name[found.end() :], tool.identity)
        return None if name.startswith("/tmp/") else Text(name, self._command.policy.host)

    def _links_used(self, paths: set[str], codes: set[int] | None) -> Iterator[str]:
        """The kernel tells of a file, and not of the link by which it was reached."""
        folders: set[str] | None = None
        for link, target in self._folder.links():
            folders = folders or set(_with_folders(paths))
            is_named = link in folders or (codes is not None and name_code(link) in codes)
            if target is None or is_named or target in folders:
                yield from (link, target or link)


def _with_folders(paths: Iterable[str]) -> Iterator[str]:
    seen = set()
    for path in paths:
        while path and path not in seen:
            seen.add(path)
            yield path
            path = path.rpartition("/")[0]


@functools.lru_cache(1 << 15)
def _included_names(text: Text) -> frozenset[int]:
    return frozenset(map(name_code, spelled_names(text)))


@functools.lru_cache(1 << 12)
def _mentioned_names(text: Text, is_script: bool) -> frozenset[int]:
    """Any word of a script may be a file's name. Of other files, only a word with a dot is taken for one."""
    assert isinstance(text.version, Blob)
    data = read_text(text) if text.version.size <= _LARGEST_SCANNED else None
    pattern = _WORD if is_script or (data or b"").startswith(b"#!") else _WORD_WITH_A_DOT
    return frozenset(name_code(word.decode()) for word in set(pattern.findall(data or b"")))
