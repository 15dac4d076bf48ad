"""Moves the symbols and debug information of what the build made into files of their own.

That of `bin/x` is `bin/.debug/x.debug`, where gdb and llvm-symbolizer look without being told.
"""

import os
import shutil
import subprocess
from collections.abc import Mapping
from typing import Any

import elf
from mistake import warn
from tree import is_generated


def strip(description: dict[str, Any], sources: Mapping[str, str], root: str, debug_root: str) -> None:
    """`sources` gives the origin of each place in `root`. It must come before any other edit."""
    kept = set(description["unstripped"])
    for place, source in sorted(sources.items()) if description["strips"] else ():
        if not is_generated(source) or source in kept or not elf.processor_of(source):
            continue
        folder, name = os.path.split(place)
        debug = os.path.join(debug_root, folder, ".debug", f"{name}.debug")
        if os.path.exists(debug) or not elf.can_be_stripped(source):
            continue
        path = os.path.join(root, place)
        if problem := _split(description["objcopy"], path, debug):
            shutil.copyfile(source, path)
            warn(
                f"{description['label']} has {place} with its symbols: {problem};"
                ' if that is fine, say features = ["no_stripping"]'
            )


def _split(objcopy: str, path: str, debug: str) -> str:
    """Gives what went wrong, if anything."""
    if not objcopy:
        return "no dependency has a C++ toolchain with an objcopy"
    os.makedirs(os.path.dirname(debug), exist_ok=True)
    # What the dynamic loader needs stays, so plugins still find a program's exports.
    for options in (
        ["--only-keep-debug", path, debug],
        ["--strip-unneeded", f"--add-gnu-debuglink={debug}", path],
    ):
        try:
            done = subprocess.run([objcopy, *options], capture_output=True)
        except OSError as error:
            return f"cannot run {objcopy}: {error.strerror}"
        if done.returncode or not os.path.exists(debug):
            if os.path.exists(debug):
                os.unlink(debug)
            return os.fsdecode(done.stderr).strip() or f"{objcopy} failed"
    os.chmod(debug, 0o644)
    return ""
