"""The compile commands of a build, as clangd and other tools read them."""

import functools
import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pybuild import programs
from pybuild.analysis.request import Goal
from pybuild.api.action import SpawnAction
from pybuild.api.args import Args, Expander
from pybuild.api.depset import EMPTY, Depset
from pybuild.api.file import File
from pybuild.api.providers import OutputGroupInfo
from pybuild.execution.executor import actions_of
from pybuild.sandbox.layer import SOURCES, WORK_FOLDER
from pybuild.sandbox.relocation import ANY_ROOT
from pybuild.store.installation import SANDBOX_FOLDER

_SOURCES = frozenset({"c", "C", "cc", "cpp", "cxx", "c++", "cl", "clcpp", "cu", "hip", "m", "mm"})
# Only the compiler that wrote a precompiled header can read it; the header's text serves as well.
# The next two affect only code generation, and would need whole libraries built. The last two write a file.
_DROPPED_CC1_OPTIONS = (
    "-include-pch",
    "-mlink-builtin-bitcode",
    "-fcuda-include-gpubinary",
    "-dependency-file",
    "-MT",
)
_IN_SANDBOX = re.compile(
    rf"{ANY_ROOT}/(?:(?P<work>{WORK_FOLDER})(?P<sources>/{SOURCES}(?![\w.-]))?|external)|{SANDBOX_FOLDER}"
)
_TARGET_OPTIONS = ("--target=", "-target")


class Compile(NamedTuple):
    source: File
    arguments: list[str]
    # The generated files that it may read.
    needs: Depset


def compiles(wanted: Depset, expander: Expander) -> list[Compile]:
    """The commands that have `-c` and name a source of the C family. Those that build tools come last."""
    found: list[Compile] = []
    for action in sorted(
        actions_of(wanted).values(), key=lambda a: ("-exec" in a.path.split("/")[1], a.path)
    ):
        if type(action) is not SpawnAction or action.work:
            continue
        words = [
            w
            for part in action.arguments
            for w in (part.expand(expander) if isinstance(part, Args) else [part])
        ]
        if "-c" not in words or words[:2] == ["/bin/bash", "-c"]:
            continue
        arguments = list(_for_tools(words))
        named = {word.removeprefix("./") for word in arguments}
        dropped = {word.removeprefix("./") for word in words} - named
        inputs = [file for file in action.required.to_list() if file.path not in dropped]
        needs = Depset((*inputs, action.prunable), File)
        found += (Compile(f, arguments, needs) for f in inputs if f.extension in _SOURCES and f.path in named)
    return found


def generated_inputs(found: list[Compile]) -> Depset:
    files = Depset(tuple(command.needs for command in found), File).to_list()
    return Depset(tuple(file for file in files if not file.is_source), File)


def database(found: list[Compile], exec_root: str) -> list[dict[str, Any]]:
    entries = {}
    default_target = functools.cache(_default_target)
    for source, (compiler, *arguments), _ in found:
        # An editor opens a source by its real path. It would look for a relative compiler on PATH.
        file = source.origin or f"{exec_root}/{source.path}"
        program = f"{exec_root}/{compiler}" if "/" in compiler[1:] and compiler[0] != "/" else compiler
        if compiler.startswith("external/llvm/") and not any(
            w.startswith(_TARGET_OPTIONS) for w in arguments
        ):
            arguments[:0] = default_target(program)
        entries[file, *arguments] = {"directory": exec_root, "file": file, "arguments": [program, *arguments]}
    return list(entries.values())


def given_databases(goals: Iterable[Goal]) -> list[File]:
    """Copies of a work folder's generated files, with a compile_commands.json one folder down."""
    groups = (goal.target.info(OutputGroupInfo).get("compile_commands", EMPTY) for goal in goals)
    return [file for group in groups for file in group.to_list() if getattr(file.action, "work", None)]


def given_entries(copy: File, sources: str, exec_root: str) -> list[dict[str, Any]]:
    """With the paths of this machine in the place of the sandbox's."""
    folder = copy.on_disk(exec_root)

    def real(found: re.Match[str]) -> str:
        if found["work"]:
            return sources if found["sources"] else folder
        return f"{exec_root}/external"

    def moved(text: str) -> str:
        return _IN_SANDBOX.sub(real, text)

    entries = []
    for file in sorted(Path(folder).glob("*/compile_commands.json")):
        for entry in json.loads(file.read_bytes()):
            arguments = list(
                _for_tools(list(map(moved, entry.get("arguments") or shlex.split(entry["command"]))))
            )
            entries.append(
                {"directory": moved(entry["directory"]), "file": moved(entry["file"]), "arguments": arguments}
            )
    return entries


def _default_target(clang: str) -> list[str]:
    """Another clang has another default, under which it would not find this one's C++ library."""
    ran = programs.run([clang, "--no-default-config", "-dumpmachine"])
    return [] if ran.code else [f"--target={os.fsdecode(ran.stdout).strip()}"]


def _for_tools(words: list[str]) -> Iterator[str]:
    """Running the result writes nothing, so it cannot disturb the build's outputs."""
    position = 0
    while position < len(words):
        word, following = words[position], words[position + 1 : position + 2]
        if word == "-Xclang" and following and following[0] in _DROPPED_CC1_OPTIONS:
            position += 3
        elif word in ("-MF", "-MT", "-MQ"):
            position += 1
        elif word == "-o":
            position += 1
            yield from ("-o", "/dev/null")
        elif word not in ("-MD", "-MMD", "-MP"):
            yield word
        position += 1
