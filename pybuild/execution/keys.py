"""What an action's key is made of. The keys and the explanation of a rebuild all come from here.

A key holds no absolute path, user name, time or ambient variable, so it is the same on every machine.
"""

import functools
import hashlib
import json
import os
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import xxhash

from pybuild.api.action import (
    DEFAULT_PATH,
    Action,
    ReportAction,
    RunfilesAction,
    SpawnAction,
    SymlinkAction,
    TemplateAction,
    TestAction,
    WriteAction,
)
from pybuild.api.args import Args, Expander
from pybuild.execution.inputs import Inputs, runfiles_links
from pybuild.store.content import Blob, Link

_KEY_VERSION = 1
# Linux takes far more, but a response file keeps a log readable. One word may have at most 128 KiB.
_MAX_COMMAND_LENGTH = 32 << 10
_MAX_WORD_LENGTH = 100 << 10
# The requirements that change what a command sees.
_VISIBLE_REQUIREMENTS = ("requires-network", "no-sandbox", "local", "device:")
Recipe = dict[str, Any]
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def recipe(action: Action, expander: Expander, sandbox: bool = True) -> Recipe:
    """Everything but the inputs that decides what the action gives."""
    made: Recipe = {"outputs": {file.path: file.shape.value for file in action.output_files}}
    match action:
        case SpawnAction():
            made |= _command(action, expander)
            # Outside the sandbox it may have read what it did not declare.
            if not sandbox:
                made["sandbox"] = False
        case WriteAction(text=text):
            made["content"] = text if isinstance(text, str) else text.file_content(expander)
        case TemplateAction():
            made["substitutions"] = action.replacements
        case SymlinkAction(target=target):
            made["executable"] = action.executable
            made["target"] = (
                target
                if isinstance(target, str)
                else target.origin * bool(target.installation) or target.path
            )
        case RunfilesAction():
            # This key alone has absolute paths: the tree is made of links, and is never shared.
            made["links"] = runfiles_links(action, "")
            made["mapping"] = action.repo_mapping.decode()
        case ReportAction():
            made["formats"] = action.formats
    return made


def _command(action: SpawnAction, expander: Expander) -> Recipe:
    parts = [(part, part.expand(expander) if isinstance(part, Args) else [part]) for part in action.arguments]
    argv = [word for _, words in parts for word in words]
    environment = {"PATH": DEFAULT_PATH, **action.environment}
    # What such a flag means depends on the processor.
    if "=native" in (line := " ".join(argv)):
        environment["PYBUILD_HOST_CPU"] = _host_cpu()
    files: dict[str, str] = {}
    too_long = len(line) > _MAX_COMMAND_LENGTH
    argv = []
    for part, words in parts:
        if isinstance(part, Args) and part.param_file_argument and (part.use_always or too_long):
            path = f"{action.path}-{len(files)}.params"
            files[path], words = part.file_content(expander), [part.param_file_argument % path]
        argv += words
    if too_long and argv[:2] == ["/bin/bash", "-c"] and len(os.fsencode(argv[2])) > _MAX_WORD_LENGTH:
        files[f"{action.path}.script"] = argv[2]
        argv[2] = 'source "$PYBUILD_SCRIPT"'
        environment["PYBUILD_SCRIPT"] = f"{action.path}.script"
    made: Recipe = {"argv": argv, "env": dict(sorted(environment.items()))}
    optional = {
        "files": files,
        "requirements": sorted(tag for tag in action.requirements if tag.startswith(_VISIBLE_REQUIREMENTS)),
        "properties": action.exec_properties,
        "cwd": isinstance(action, TestAction) and action.cwd,
        "pruned_by": [
            file and file.path for file in (action.depfile, action.unused_inputs_list) if action.prunable
        ],
    }
    return made | {name: value for name, value in optional.items() if value}


@functools.cache
def _host_cpu() -> str:
    names = (
        "vendor_id",
        "cpu family",
        "model",
        "flags",
        "Features",
        "CPU implementer",
        "CPU part",
        "cache size",
    )
    with open(os.environ.get("PYBUILD_CPUINFO", "/proc/cpuinfo"), encoding="ascii", errors="replace") as file:
        facts = sorted({line for line in file if line.partition(":")[0].strip() in names})
    return hashlib.sha256("".join(facts).encode()).hexdigest()[:32]


def quick_key(action: Action, made: Recipe) -> bytes:
    """From the fingerprints of the input sets, without flattening them. It never leaves the workspace."""
    sets = [files.node.value if files else "" for files in (action.required, action.prunable)]
    return xxhash.xxh3_128_digest(_encode([_KEY_VERSION, made, sets]).encode())


def _describe(content: Blob | Link) -> str:
    return content.sha256 + "x" * content.executable if type(content) is Blob else f"-> {content[0]}"


class SharedKey:
    """Keys for caches that others write to as well, so SHA-256 throughout."""

    def __init__(self, made: Recipe, inputs: Inputs) -> None:
        self._recipe = made
        self._inputs = inputs
        self._required = {
            path: _describe(entry.content)
            for path, entry in sorted(inputs.files.items())
            if path not in inputs.prunable
        }
        self._tools = {tool.name: tool.identity for tool in sorted(inputs.installations.values())}
        # The names of unused headers count, since a new one could hide one that is used.
        self._names = hashlib.sha256(
            _encode([sorted(inputs.prunable), sorted(inputs.empty_dirs)]).encode()
        ).hexdigest()
        parts = [_KEY_VERSION, made, self._required, self._tools, self._names]
        self.base = hashlib.sha256(_encode(parts).encode()).hexdigest()

    def given(self, used: Iterable[str] | None) -> str:
        """The key of a run that used these of the prunable inputs; None for all."""
        if not self._inputs.prunable:
            return self.base
        return hashlib.sha256(_encode([self.base, self._used(used)]).encode()).hexdigest()

    def ingredients(self, used: Iterable[str] | None) -> bytes:
        """What `Ingredients.decode` reads."""
        inputs = {path: text[-16:] for path, text in (self._required | self._used(used)).items()}
        names = self._names[:16] if self._inputs.prunable else ""
        data = _encode([self._recipe, inputs, self._tools, names]).encode()
        return zlib.compress(data, 1) if len(data) > 2048 else data

    def _used(self, used: Iterable[str] | None) -> dict[str, str]:
        files = self._inputs.files
        paths = sorted(self._inputs.prunable if used is None else used)
        return {path: _describe(files[path].content) if path in files else "" for path in paths}


class Ingredients(NamedTuple):
    recipe: Recipe
    # A short digest of each input that counted.
    inputs: dict[str, str]
    toolchains: dict[str, str]
    # A digest of the names of the inputs that count only when they are used.
    optional_inputs: str

    @classmethod
    def decode(cls, data: bytes) -> "Ingredients":
        return cls(*json.loads(data if data.startswith(b"[") else zlib.decompress(data)))
