"""A command with a work folder as one that a remote executor can run: every file there is an input."""

import re
from dataclasses import replace
from pathlib import Path

from pybuild.execution.work.folder import NOTHING, Folder
from pybuild.sandbox.files import parent_of
from pybuild.sandbox.layer import FOLDER, LINK, WORK_FOLDER
from pybuild.spawn import Input, Spawn, SpawnResult
from pybuild.store.content import Blob, Link

_SCRIPT = re.sub(r"(?m)^#.*\n", "", Path(__file__).with_name("remote.sh").read_text())
_REFUSED = b"pybuild: this worker cannot show the work folder at its path\n"


def for_executor(spawn: Spawn, folder: Folder) -> Spawn:
    files, inputs = folder.files(), dict(spawn.inputs)
    folders = {parent_of(path) for path in files.outputs}
    # Hidden files, such as .env and Git's settings, may hold passwords.
    for path in files.layers.keys() | {path for path in files.sources if "/." not in path}:
        kind, detail, _ = folder.entry(path) or NOTHING
        if kind == FOLDER:
            folders.add(path)
        elif kind == LINK:
            inputs[f"{WORK_FOLDER}/{path}"] = Input(Link(detail), "")
        elif (text := folder.text(path)) and isinstance(text.version, Blob):
            inputs[f"{WORK_FOLDER}/{path}"] = Input(text.version, text.path)
    return replace(
        spawn,
        argv=("/bin/sh", "-c", _SCRIPT, "pybuild", files.layer, spawn.cwd, *spawn.argv),
        cwd="",
        inputs=inputs,
        empty_dirs=(*spawn.empty_dirs, *sorted(f"{WORK_FOLDER}/{path}" for path in folders if path)),
    )


def was_refused(result: SpawnResult) -> bool:
    return result.log.endswith(_REFUSED)
