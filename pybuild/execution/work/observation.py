"""Works out what a command read of its work folder, and which names it may have looked for there.

The kernel tells which files were opened, but not which were looked for in vain. A command can look only for
a name that it has from somewhere, so those are taken from its command line and from the files that it read.
"""

import os
import re
from array import array
from collections.abc import Iterable, Iterator

from pybuild.errors import UserError, first_few
from pybuild.execution.command import Command
from pybuild.execution.depfile import parse_depfile
from pybuild.execution.host_paths import LINKED_FILE
from pybuild.execution.keys import command_text
from pybuild.execution.reads import Reads, name_code
from pybuild.execution.scanning import ASSEMBLERS_READS, NATIVE, Text, may_hold, probed_names
from pybuild.execution.work import mentions
from pybuild.execution.work.folder import NOTHING
from pybuild.execution.work.git import is_in_git
from pybuild.sandbox.files import parent_of
from pybuild.sandbox.layer import FILE, REMOVED, SOURCE, WORK_FOLDER
from pybuild.sandbox.protocol import WorkEntry
from pybuild.spawn import SpawnResult
from pybuild.store.installation import SANDBOX_FOLDER

_PREPROCESSED = re.compile(r".*\.([ch](c|h|pp|xx|\+\+)?|[CHS]|cl|cuh?|hip|mm?|inc|inl|def|[it]pp|tcc)")
_SCRIPT = re.compile(r".*(\.(cmake|py|sh|bash|pl|awk|mk|ninja|rsp)|/Makefile|/CMakeLists\.txt)")
# A compiler may follow the link by which a remote worker shows the execution root.
_IN_WORK_FOLDER = re.compile(rf"/(.*?/)??{WORK_FOLDER}/")
_IN_TOOLCHAIN = re.compile(rf"(?:{SANDBOX_FOLDER}|.*?/execroot_*/external)/([^/]+)")


class Observation:
    def __init__(self, command: Command, ran: SpawnResult) -> None:
        assert command.work
        self._command = command
        self._folder = command.work
        self._declared = command.work.declared
        self._opened = ran.work_opened
        self._line = command_text(command.recipe)
        self._written: dict[str, WorkEntry] = {}
        if layer := command.action.layer:
            self._written = command.work.layers.entries(layer, ran.outputs[layer.path])
        self._listed, self._elsewhere = self._depfile()

    def has_all_paths(self) -> bool:
        """Whether those that it declared exist, without which it is always run."""

        def exists(path: str | None) -> bool:
            entry = path and (self._written.get(path) or self._folder.entry(path))
            # One that leads out of the work folder is taken to be there.
            return entry[0] != REMOVED if entry else path is None

        paths = (*self._declared.inputs, *self._declared.outputs)
        return all(exists(path) or exists(self._folder.resolve(path)) for path in paths)

    def word_on_sources(self) -> bytes:
        """For a command that is run for what it does, such as a formatter, if it has changed any."""
        sources = self._folder.sources
        paths = (path for path in self._written if sources.listing.entries.get(path, NOTHING)[0] == SOURCE)
        if not (changed := [sources.origin(path) for path in paths if not is_in_git(path)]):
            return b""
        return os.fsencode(f"pybuild: it changed only the sandbox's copy of {first_few(changed, 3)}\n")

    def reads(self, base: Reads) -> Reads | None:
        """Adds to `base`. None if they cannot be known."""
        folder, declared = self._folder, self._declared
        paths = {*self._listed, *self._named(), *declared.inputs, *declared.outputs}
        if self._opened is None:
            paths.update(filter(None, map(folder.resolve, list(paths))))
        opened = paths.copy() if self._opened is None else self._listed.union(self._opened)
        texts = {path: text for path in opened if (text := folder.text(path))}
        self._refuse_races(texts)
        if self._opened is None and not self._is_depfile_enough(texts):
            return base._replace(
                work=tuple(sorted(paths.union(folder.sources.listing.entries, folder.stack.entries)))
            )
        scripts = [text for path, text in texts.items() if _SCRIPT.fullmatch(path)]
        try:
            codes = None if declared.seeks_any_name else self._sought(opened, texts)
            measured = {code for script in scripts for code in mentions.measured_names(script)}
        except mentions.Unreadable:
            return None
        paths.update(opened, folder.named(measured))
        paths |= self._through_links(paths, codes)
        return base._replace(
            work=tuple(sorted(paths)),
            sought=None if codes is None else array("I", sorted(codes)).tobytes(),
            processor=base.processor or any(may_hold(script, NATIVE) for script in scripts),
        )

    def _refuse_races(self, files: Iterable[str]) -> None:
        """In one build folder both commands' writes could last, as with `>>`. Here only one's would."""
        for path in files:
            if rivals := self._folder.layers.rivals(path, self._declared.layers):
                first, second = (file.action.description for file in rivals)
                reader = self._command.action.description
                raise UserError(
                    f"{reader} read {path}, which both '{first}' and '{second}' write",
                    hint="make one of the two depend on the other",
                )

    def _named(self) -> list[str]:
        """The paths on its command line, with their folders."""
        whole, relative = mentions.paths_in_command(self._line, self._declared.cwd)
        # A file can be made only where its folder is.
        folders = _with_folders(map(parent_of, (*whole, *relative)))
        made_in = _with_folders(map(parent_of, self._written))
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
        headers, codes = [], mentions.names_in_command(self._line)
        for path, text in texts.items():
            if (is_compile and path in self._listed) or _PREPROCESSED.fullmatch(path):
                headers.append(text)
                codes |= mentions.included_names(text)
            elif not LINKED_FILE.fullmatch(path):
                codes |= mentions.mentioned_names(text, bool(_SCRIPT.fullmatch(path)))
        if self._opened is None and not all(map(_IN_TOOLCHAIN.match, self._elsewhere)):
            return None  # It read a remote worker's own headers.
        probed = probed_names([*headers, *filter(None, map(self._outside_text, self._elsewhere))])
        if probed is None:
            return None
        return codes.union(
            name_code(name) for name in (*opened, *self._elsewhere, *probed) if name[-1] != "/"
        )

    def _outside_text(self, name: str) -> Text | None:
        """None for a temporary file."""
        found = _IN_TOOLCHAIN.match(name)
        if found and (tool := self._command.inputs.installations.get(found[1])):
            return Text(tool.path + name[found.end() :], tool.identity)
        return None if name.startswith("/tmp/") else Text(name, self._command.policy.host)

    def _through_links(self, paths: set[str], codes: set[int] | None) -> set[str]:
        """The kernel tells of a file, and not of the links by which it was reached."""
        passed, folders = set[str](), set[str]()
        for link, target in self._folder.links():
            folders = folders or set(_with_folders(paths))
            is_named = link in folders or (codes is not None and name_code(link) in codes)
            if target is None or is_named or target in folders:
                below = [path for path in paths if path.startswith(f"{link}/")] if link in folders else []
                for path in (link, *below):
                    self._folder.resolve(path, passed)
        return passed


def _with_folders(paths: Iterable[str]) -> Iterator[str]:
    seen = set()
    for path in paths:
        while path and path not in seen:
            seen.add(path)
            yield path
            path = parent_of(path)
