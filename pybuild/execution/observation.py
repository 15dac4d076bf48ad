"""Works out the `Reads` of a run, from its depfile and from what the sandbox saw."""

import functools
import os
import re
from collections.abc import Iterator

from pybuild.execution.command import Command
from pybuild.execution.depfile import inputs_named, parse_depfile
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
    folders_spelled,
    may_hold,
    probed_names,
)
from pybuild.spawn import SpawnResult
from pybuild.store.content import Blob
from pybuild.store.installation import SANDBOX_FOLDER

# The C preprocessor looks files up by name. Of another tool that is not known.
_ASKS_FOR_C_DEPFILE = re.compile(r"(?<![^\s,])-(MF|MM?D|dependency-file)(?![^\s,])")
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
        action = command.action
        self._names = parse_depfile(self._text_of(action.depfile.path)) if action.depfile else []

    def reads(self) -> Reads | None:
        policy = self._command.policy
        host_files = self._host_files()
        if host_files is None:
            return None
        used = self._used()
        searches = self._ran is not None and bool(policy.host_paths.files or policy.host_paths.folders)
        probed = self._probed(host_files) if searches or used is not None else None
        if searches:
            host_files += [*policy.host_paths.files, *(name for name in probed or () if name[0] == "/")]
        return Reads(
            used,
            None if probed is None else pack_names([*self._names, *self._opened_inputs, *probed]),
            tuple(sorted(set(host_files))),
            self._searched_folders(host_files) if searches else (),
            self._ran is not None and self._needs_whole_host(self._ran, searches, host_files),
            self._ran is not None and self._needs_processor(),
        )

    def _text_of(self, output: str) -> str:
        with open(f"{self._command.exec_root}/{output}", "rb") as file:
            return os.fsdecode(file.read())

    def _used(self) -> tuple[str, ...] | None:
        command, action = self._command, self._command.action
        if action.depfile and (command.inputs.prunable or command.step.runner is Runner.LOCAL):
            return used_by_depfile(command, self._names, self._opened)
        if action.unused_inputs_list and command.inputs.prunable:
            return used_by_list(command, self._text_of(action.unused_inputs_list.path).splitlines())
        return None

    @functools.cached_property
    def _named_inputs(self) -> set[str]:
        return inputs_named(self._names, self._command.inputs.files)[0]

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
        output_base = re.escape(os.path.realpath(self._host.places.output_base))
        root = re.compile(rf"/proc/self/cwd/|{output_base}/sandbox/.*?/tree/|.*?/execroot/")
        return [name[found.end() :] if name[0] == "/" and (found := root.match(name)) else name
                for name in self._names]  # fmt: skip

    def _host_files(self) -> list[str] | None:
        toolchains = tuple(self._toolchains)
        names = [name for name in self._own_names if name[0] == "/" and not name.startswith(toolchains)]
        if not names:
            return []
        if self._ran is None and self._command.policy.host:
            return []  # They are a remote worker's, for which the policy stands.
        files, view = self._host.files, self._host.view
        found = [name for name in names if self._ran and files.content(name)]
        # What is gone was a temporary file, unless it was in a system folder.
        roots = view.roots()
        lost = (name for name in set(names) - set(found) if view.shows(files.real_path(name), roots))
        return None if any(lost) else found

    def _searched_folders(self, host_files: list[str]) -> tuple[str, ...]:
        folders = set(self._command.policy.host_paths.folders)
        below = tuple(folder for folder in folders if folder.endswith("/"))
        spelled = {name for text in self._texts(host_files) for name in folders_spelled(text)}
        folders.update(top + name for name in spelled if ".." in name for top in below)
        for path in host_files:
            # An #include in quotes looks first beside the file that has it.
            folders.add(beside := os.path.dirname(path))
            folders.update(
                f"{beside}/{name}" for text in self._host_texts([path]) for name in folders_spelled(text)
            )
        others = (each for each in folders if ".." in each or not f"{each}/".startswith(below))
        return tuple(sorted({*below, *others}))

    def _probed(self, host_files: list[str]) -> set[str] | None:
        """The names that it asked for and may not have read. None if a file of any name could matter."""
        command, line = self._command, command_text(self._command.recipe)
        if not (command.action.depfile and (command.policy.independent or _ASKS_FOR_C_DEPFILE.search(line))):
            return None
        listed_a_folder = any(path[-1:] in ("", "/") for path in self._opened or ())
        asks_in_a_flag = "missing-include-dirs" in line or any(each.decode() in line for each in PROBES)
        if listed_a_folder or asks_in_a_flag or self._passes_an_unread_folder():
            return None
        return probed_names([*self._texts(host_files), *self._toolchain_texts()])

    def _passes_an_unread_folder(self) -> bool:
        """`a/../b.h` is found only while something keeps the folder `a` there."""
        toolchains = tuple(self._toolchains)
        names = [
            name for name in self._own_names if "/../" in name and not name.startswith(("/", *toolchains))
        ]
        passed = {
            os.path.normpath(name[: up.start()]) for name in names for up in re.finditer(r"/\.\.", name)
        }
        return not all(f == "." or any(p.startswith(f"{f}/") for p in self._named_inputs) for f in passed)

    def _texts(self, host_files: list[str]) -> list[Text]:
        return texts_of(self._command.inputs, self._named_inputs) + self._host_texts(host_files)

    def _host_texts(self, paths: list[str]) -> list[Text]:
        files = self._host.files
        return [Text(files.real_path(path), files.content(path)) for path in paths if files.content(path)]

    def _toolchain_texts(self) -> Iterator[Text]:
        for start, (folder, identity) in self._toolchains.items():
            yield from (
                Text(folder + n[len(start) :], identity) for n in self._own_names if n.startswith(start)
            )

    def _needs_whole_host(self, ran: SpawnResult, searches: bool, host_files: list[str]) -> bool:
        policy = self._command.policy
        if ran.had_host:
            return policy.host != self._host.identity().digest
        # No depfile lists what the assembler reads.
        return searches and any(may_hold(text, ASSEMBLERS_READS) for text in self._texts(host_files))

    def _needs_processor(self) -> bool:
        """For a flag such as -march=native in a script or a response file."""
        inputs, policy = self._command.inputs, self._command.policy
        if policy.processor.startswith(ON_WORKERS):
            return True
        opened = set(inputs.files) if self._opened is None else self._opened_inputs
        texts = texts_of(inputs, opened - self._named_inputs)
        small = (
            text for text in texts if isinstance(text.version, Blob) and text.version.size < _LARGEST_SCRIPT
        )
        return policy.processor != self._command.machine.processor() and any(
            may_hold(t, NATIVE) for t in small
        )
