"""What an action's key is made of. The keys and the explanation of a rebuild all come from here.

A key holds no absolute path, user name, time or ambient variable, so it is the same on every machine.
"""

import hashlib
import json
import marshal
import os
import zlib
from collections.abc import Container
from typing import TYPE_CHECKING, Any, NamedTuple

import xxhash

from pybuild.api.action import (
    DEFAULT_PATH,
    Action,
    ReportAction,
    RunfilesAction,
    SpawnAction,
    SymlinkAction,
    TemplateAction,
    WriteAction,
)
from pybuild.api.args import Args, Expander
from pybuild.execution.host_files import UNREAD
from pybuild.execution.inputs import Inputs
from pybuild.execution.machine import Machine
from pybuild.execution.reads import NO_READS, Reads, name_code
from pybuild.sandbox.layer import WORK_FOLDER
from pybuild.sandbox.namespaces import EXEC_ROOT
from pybuild.store.content import Link, token

if TYPE_CHECKING:
    from pybuild.execution.work.folder import Folder

# Raising it retires every stored result: in journals, and in disk and remote caches.
_KEY_VERSION = 3
# Linux takes far more, but a response file keeps a log readable. One word may have at most 128 KiB.
_MAX_COMMAND_LENGTH = 32 << 10
_MAX_WORD_LENGTH = 100 << 10
# From version 3 on, marshal's bytes also depend on which strings are one object.
_MARSHAL_BY_VALUE = 2
Recipe = dict[str, Any]
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def recipe(action: Action, expander: Expander) -> Recipe:
    """Everything but the inputs and the policy that decides what the action gives."""
    made: Recipe = {"outputs": {file.path: file.shape.value for file in action.output_files}}
    match action:
        case SpawnAction():
            made |= _command(action, expander)
        case WriteAction(text=text):
            made["content"] = text if isinstance(text, str) else text.file_content(expander)
        case TemplateAction():
            made["substitutions"] = action.replacements
        case SymlinkAction(target=target):
            made["executable"] = action.is_program
            if isinstance(target, str):
                made["target"] = target
            else:
                # A link to a source holds an absolute path, and is never shared.
                made["target"] = target.origin or target.path
        case RunfilesAction():
            made["mapping"] = action.repo_mapping.decode()
            made["other names"] = action.other_names
        case ReportAction():
            made["formats"] = action.formats
    return made


def _command(action: SpawnAction, expander: Expander) -> Recipe:
    parts = [(part, part.expand(expander) if isinstance(part, Args) else [part]) for part in action.arguments]
    argv = [word for _, words in parts for word in words]
    environment = {"PATH": DEFAULT_PATH, **action.environment}
    files: dict[str, str] = {}
    root = f"{EXEC_ROOT}/" if action.cwd.startswith(WORK_FOLDER) else ""
    too_long = sum(map(len, argv)) + len(argv) > _MAX_COMMAND_LENGTH
    argv = []
    for part, words in parts:
        if isinstance(part, Args) and part.param_file_argument and (part.use_always or too_long):
            path = f"{action.path}-{len(files)}.params"
            files[path], others = part.parameter_file(expander)
            words = [part.param_file_argument % (root + path), *others]
        argv += words
    if too_long and argv[:2] == ["/bin/bash", "-c"] and len(os.fsencode(argv[2])) > _MAX_WORD_LENGTH:
        files[f"{action.path}.script"] = argv[2]
        argv[2] = 'source "$PYBUILD_SCRIPT"'
        environment["PYBUILD_SCRIPT"] = f"{root}{action.path}.script"
    made: Recipe = {"argv": argv, "env": dict(sorted(environment.items()))}
    optional: Recipe = {
        "files": files,
        "cwd": action.cwd,
        "pruned_by": [
            file and file.path for file in (action.depfile, action.unused_inputs_list) if action.prunable
        ],
    }
    if work := action.work:
        optional["work"] = [
            [*work.exclude], [*work.exclude_holding], [*work.inputs], [*work.outputs],
            work.depfile, work.seeks_any_name, action.layer and action.layer.path,
        ]  # fmt: skip
    return made | {name: value for name, value in optional.items() if value}


def command_text(made: Recipe) -> str:
    """All that a command is told: its arguments, its parameter files and its variables' values."""
    return " ".join([*made["argv"], *made.get("files", {}).values(), *made["env"].values()])


def remote_salt(policy: dict[str, Any]) -> str:
    """What the protocol's own key lacks."""
    return _encode([_KEY_VERSION, policy])


def quick_key(made: Recipe, fingerprints: tuple[str, ...]) -> bytes:
    """From the fingerprints of the input sets, without flattening them. It never leaves the workspace."""
    return xxhash.xxh3_128_digest(marshal.dumps((_KEY_VERSION, made, fingerprints), _MARSHAL_BY_VALUE))


class SharedKey:
    """Keys for caches that others write to as well, so SHA-256 throughout."""

    def __init__(self, made: Recipe, inputs: Inputs, machine: Machine, work: "Folder | None" = None) -> None:
        self._work = work
        self._recipe = made
        self._inputs = inputs
        self._machine = machine
        self._required = {
            path: token(entry.content)
            for path, entry in sorted(inputs.files.items())
            if path not in inputs.prunable
        }
        self._tools = {tool.name: tool.identity for tool in sorted(inputs.installations.values())}
        layout = [sorted(inputs.empty_dirs), self._aliases_among(self._required)]
        self.inputs_digest = _digest([self._required, self._tools, layout])
        # What all runs of the command share, whatever they read.
        self.base = _digest([_KEY_VERSION, made, self.inputs_digest])
        self._given: dict[Reads, str] = {}

    def given(self, reads: Reads) -> str:
        """The key of a run with these reads, on the machine as it is now."""
        if self._work:
            outside = outside_digest(reads._replace(work=None), self._machine)
            return _digest([self.base, reads.plain(), self._work.tokens(reads), outside])
        if reads == NO_READS and not self._inputs.prunable:
            return self.base
        if reads not in self._given:
            counted = self._counted(reads)
            others = [self._aliases_among(counted), self._names(reads), outside_digest(reads, self._machine)]
            self._given[reads] = _digest([self.base, reads.plain(), counted, others])
        return self._given[reads]

    def ingredients(self, reads: Reads) -> bytes:
        """What `Ingredients.decode` reads."""
        counted = self._required | self._counted(reads) | self._machine.host.files.tokens(reads)
        if self._work:
            counted |= self._work.explained(reads)
        inputs = {path: text[-16:] for path, text in counted.items()}
        recipe = self._recipe | _facts(reads, self._machine)
        data = _encode([recipe, inputs, self._tools, self._names(reads)[:16]]).encode()
        return zlib.compress(data, 1) if len(data) > 2048 else data

    def _counted(self, reads: Reads) -> dict[str, str]:
        """The prunable inputs that were used, and those that could be found in place of any file that was."""
        files, prunable = self._inputs.files, self._inputs.prunable
        counted = {}
        if (codes := reads.sought_codes()) is not None:
            aliases = self._inputs.aliases
            # A link may lead to a folder, and so to files of any name.
            counted = {
                path: UNREAD
                for path in prunable
                if name_code(path) in codes or (type(files[path].content) is Link and path not in aliases)
            }
        for path in prunable if reads.used is None else reads.used:
            counted[path] = token(files[path].content) if path in files else ""
        return dict(sorted(counted.items()))

    def _names(self, reads: Reads) -> str:
        """Where it is not known what a command looked for, any new or removed file could change that."""
        prunable = self._inputs.prunable
        if reads.sought is not None or not prunable:
            return ""
        return _digest([sorted(prunable), self._aliases_among(prunable)])

    def _aliases_among(self, paths: Container[str]) -> list[tuple[str, str]]:
        return sorted(pair for pair in self._inputs.aliases.items() if pair[0] in paths)


def outside_digest(reads: Reads, machine: Machine, work: "Folder | None" = None) -> str:
    """Of all that they name on the machine and among the `work`'s sources, as it is now; "" for nothing."""
    if not reads.goes_outside:
        return ""
    sources = work.sources_digest(reads) if work else ""
    return _digest([machine.host.files.tokens(reads), _facts(reads, machine), sources])


def _facts(reads: Reads, machine: Machine) -> Recipe:
    """Under the names that a policy gives them."""
    facts = {"processor": machine.processor()} if reads.processor else {}
    if reads.whole_host:
        facts["isolation"], facts["host"] = machine.host.identity()
    return facts


def _digest(value: object) -> str:
    return hashlib.sha256(_encode(value).encode()).hexdigest()


class Ingredients(NamedTuple):
    recipe: Recipe
    # A short digest of each input that counted.
    inputs: dict[str, str]
    toolchains: dict[str, str]
    # A digest of the names of all inputs that count only when they are used, if any of them could matter.
    optional_inputs: str

    @classmethod
    def decode(cls, data: bytes) -> "Ingredients":
        return cls(*json.loads(data if data.startswith(b"[") else zlib.decompress(data)))
