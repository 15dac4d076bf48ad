"""Works out the `Reads` of a run, from its depfile and from what the sandbox saw."""

import functools
import os
import re

from pybuild.execution.command import Command
from pybuild.execution.depfile import inputs_named, parse_depfile
from pybuild.execution.host_paths import LINKED_FILE
from pybuild.execution.keys import command_text
from pybuild.execution.options import Runner
from pybuild.execution.policy import ON_WORKERS
from pybuild.execution.pruning import texts_of, used_by_depfile, used_by_list
from pybuild.execution.reads import Reads, pack_names
from pybuild.execution.scanning import (
    ASSEMBLERS_READS,
    NATIVE,
    PROBES,
    Text,
    may_hold,
    probed_names,
    spelled_names,
)
from pybuild.sandbox.files import is_within
from pybuild.spawn import SpawnResult
from pybuild.store.content import Blob
from pybuild.store.installation import SANDBOX_FOLDER

# The C preprocessor looks files up by name. Of another tool that is not known.
_ASKS_FOR_C_DEPFILE = re.compile(r"(?<![^\s,])-(MF|MM?D|dependency-file)(?![^\s,])")
_SPARES_SYSTEM_HEADERS = re.compile(r"(?<![^\s,])(-MMD?|--(write-)?user-dependencies)(?![^\s,])")
_LARGEST_SCRIPT = 256 << 10


def reads_of(command: Command, ran: SpawnResult | None) -> Reads | None:
    """`ran` is for a run on this machine. None if the result rests on something that cannot be known."""
    return _Observation(command, ran).reads()


class _Observation:
    def __init__(self, command: Command, ran: SpawnResult | None) -> None:
        self._command = command
        self._ran = ran
        self._opened = ran.opened if ran else None
        self._host = command.machine.host
        self._line = command_text(command.recipe)
        # Whether it ran here with a search path into the host, and is not keyed by the host.
        self._searches = ran is not None and any(command.policy.host_paths)
        depfile = command.action.depfile
        self._names = parse_depfile(self._text_of(depfile.path)) if depfile else []
        self._named_inputs, self._strangers = inputs_named(self._names, command.inputs.files)

    def reads(self) -> Reads | None:
        if self._lost_a_host_file():
            return None
        used = self._used()
        probed = self._probed() if self._searches or used is not None else None
        host_files, host_folders = set(self._host_files), set[str]()
        if self._searches:
            host_files.update(self._command.policy.host_paths.files)
            host_files.update(name for name in probed or () if name.startswith("/"))
            host_folders = self._searched_folders(host_files)
        return Reads(
            used,
            None if probed is None else self._sought(probed),
            tuple(sorted(host_files)),
            tuple(sorted(host_folders)),
            self._needs_whole_host(),
            self._ran is not None and self._needs_processor(),
        )

    def _text_of(self, output: str) -> str:
        with open(f"{self._command.exec_root}/{output}", "rb") as file:
            return os.fsdecode(file.read())

    def _used(self) -> tuple[str, ...] | None:
        command, action = self._command, self._command.action
        if action.depfile and (command.inputs.prunable or command.step.runner is Runner.LOCAL):
            return used_by_depfile(command, self._named_inputs, self._strangers, self._opened)
        if action.unused_inputs_list and command.inputs.prunable:
            return used_by_list(command, self._text_of(action.unused_inputs_list.path).splitlines())
        return None

    @functools.cached_property
    def _opened_inputs(self) -> set[str]:
        return self._command.inputs.files.keys() & (self._opened or ())

    @functools.cached_property
    def _toolchains(self) -> dict[str, Text]:
        """Each toolchain's folder, by the ways in which a depfile may spell it."""
        spellings: dict[str, Text] = {}
        for name, tool in self._command.inputs.installations.items():
            starts = [f"external/{name}"]
            if tool.relocatable:
                starts += [f"{SANDBOX_FOLDER}/{name}", tool.path, os.path.realpath(tool.path)]
            spellings |= {f"{start}/": Text(f"{tool.path}/", tool.identity) for start in starts}
        return spellings

    @functools.cached_property
    def _own_names(self) -> list[str]:
        """The depfile's names, with those in the execution root made relative."""
        if not self._names:
            return []
        output_base = re.escape(os.path.realpath(self._host.places.output_base))
        root = re.compile(rf"^(/proc/self/cwd|{output_base}/sandbox/.*?/tree|.*?/execroot)/")
        return [root.sub("", name, count=1) if name[0] == "/" else name for name in self._names]

    @functools.cached_property
    def _outside_names(self) -> list[str]:
        toolchains = tuple(self._toolchains)
        return [name for name in self._own_names if name[0] == "/" and not name.startswith(toolchains)]

    @functools.cached_property
    def _host_files(self) -> list[str]:
        """Those of a remote worker cannot be seen from here."""
        return list(filter(self._host.files.content, self._outside_names)) if self._ran else []

    def _lost_a_host_file(self) -> bool:
        """What is gone was a temporary file, unless it was in a system folder."""
        if self._command.policy.host:
            return False  # The host's identity stands for it.
        lost = set(self._outside_names) - set(self._host_files)
        return any(self._host.view.resolve(name).is_shown for name in lost)

    @functools.cached_property
    def _host_texts(self) -> dict[str, Text]:
        files = self._host.files
        headers = [path for path in self._host_files if not LINKED_FILE.fullmatch(path)]
        return {path: Text(files.real_path(path), files.content(path)) for path in headers}

    @functools.cached_property
    def _user_texts(self) -> list[Text]:
        """What the depfile names, but for the toolchains' files and for libraries, which can be huge."""
        inputs = {path for path in self._named_inputs if not LINKED_FILE.fullmatch(path)}
        return [*texts_of(self._command.inputs, inputs), *self._host_texts.values()]

    @functools.cached_property
    def _texts(self) -> list[Text]:
        texts = list(self._user_texts)
        for start, (folder, identity) in self._toolchains.items():
            names = [name.removeprefix(start) for name in self._own_names if name.startswith(start)]
            texts += [Text(folder + name, identity) for name in names if not LINKED_FILE.fullmatch(name)]
        return texts

    def _probed(self) -> set[str] | None:
        """The names that it asked for and may not have read. None if a file of any name could matter."""
        command, line = self._command, self._line
        looks_up_by_name = command.policy.independent or _ASKS_FOR_C_DEPFILE.search(line)
        if not (command.action.depfile and looks_up_by_name) or self._spares_system_headers():
            return None
        read_a_workers_files = self._ran is None and bool(self._outside_names)
        listed_a_folder = any(path[-1:] in ("", "/") for path in self._opened or ())
        asks_in_a_flag = "missing-include-dirs" in line or any(each.decode() in line for each in PROBES)
        if read_a_workers_files or listed_a_folder or asks_in_a_flag or self._passes_an_unread_folder():
            return None
        return probed_names(self._texts)

    def _spares_system_headers(self) -> bool:
        """Whether the depfile leaves them out. That of clang's front end does, unless it is told not to."""
        line = self._line
        from_front_end = " -dependency-file " in line and "-sys-header-deps" not in line
        return from_front_end or bool(_SPARES_SYSTEM_HEADERS.search(line))

    def _passes_an_unread_folder(self) -> bool:
        """`a/../b.h` is found only while something keeps the folder `a` there."""
        elsewhere = ("/", *self._toolchains)
        passed: set[str] = set()
        for name in self._own_names:
            if "/../" in name and not name.startswith(elsewhere):
                passed.update(os.path.normpath(name[: up.start()]) for up in re.finditer(r"/\.\.", name))
        passed.discard(".")
        return not all(any(is_within(path, folder) for path in self._named_inputs) for folder in passed)

    def _sought(self, probed: set[str]) -> bytes:
        names = [*self._names, *self._opened_inputs, *probed]
        if self._command.policy.host:
            # gcc lists a system header that is a link, such as ncurses.h, under the name of its file.
            names += (name for text in self._texts for name in spelled_names(text))
        return pack_names(names)

    def _searched_folders(self, host_files: set[str]) -> set[str]:
        """Those that its flags name, and those outside them into which an #include can lead."""
        named = self._command.policy.host_paths.folders
        trees = tuple(folder for folder in named if folder.endswith("/"))
        places = set(host_files)
        for path, text in self._host_texts.items():
            # A name in quotes is first looked for beside the file that has it.
            places.update(os.path.join(os.path.dirname(path), name) for name in spelled_names(text))
        for name in (name for text in self._user_texts for name in spelled_names(text) if "../" in name):
            places.update(tree + name for tree in trees)
        folders = set(map(os.path.dirname, places))
        return {*named, *(each for each in folders if ".." in each or not f"{each}/".startswith(trees))}

    def _needs_whole_host(self) -> bool:
        if self._ran and self._ran.had_host:
            return self._command.policy.host != self._host.identity().digest
        if not self._searches:
            return False
        if self._command.policy.partial_depfile or self._spares_system_headers():
            return True
        # No depfile lists what the assembler reads.
        return any(may_hold(text, ASSEMBLERS_READS) for text in self._user_texts)

    def _needs_processor(self) -> bool:
        """For a flag such as -march=native in a script or a response file."""
        inputs, processor = self._command.inputs, self._command.policy.processor
        if processor.startswith(ON_WORKERS):
            return True
        opened = set(inputs.files) if self._opened is None else self._opened_inputs
        for text in texts_of(inputs, opened - self._named_inputs):
            is_small = isinstance(text.version, Blob) and text.version.size < _LARGEST_SCRIPT
            if is_small and may_hold(text, NATIVE):
                return processor != self._command.machine.processor()
        return False
