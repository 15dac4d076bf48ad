"""What the user is told when a command fails."""

import os
import re
import shlex
import signal

from pybuild.api.action import SpawnAction
from pybuild.errors import UserError
from pybuild.execution.spawn import Spawn, SpawnResult

_MISSING = re.compile(
    r"""'([^'\n\0]++)' file not found|(?<![^\s:'"])([^\s:'"\0]++)['"]?: (?:No such file|not found)"""
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def command_line(spawn: Spawn, exec_root: str) -> str:
    """A shell command that repeats the spawn, outside the sandbox."""
    variables = [f"{name}={value}" for name, value in spawn.env.items()]
    folder = os.path.join(exec_root, spawn.cwd).rstrip("/")
    return f"(cd {shlex.quote(folder)} && {shlex.join(['env', '-', *variables, *spawn.argv])})"


def command_failed(
    action: SpawnAction, spawn: Spawn, result: SpawnResult, missing: list[str], exec_root: str
) -> UserError:
    if result.exit_code < 0:
        problem = f"was killed: {signal.strsignal(-result.exit_code)}"
    elif result.exit_code:
        problem = f"failed with exit code {result.exit_code}"
    else:
        problem = f"did not create {', '.join(missing)}"
    error = UserError(f"{action.owner}: {action.description} {problem}")
    error.log = result.log
    if undeclared := _undeclared_input(action, spawn, result.log.decode(errors="replace"), exec_root):
        error.hint = undeclared_hint(action, undeclared)
    error.context.append(f"to repeat it: {command_line(spawn, exec_root)}")
    return error


def undeclared_hint(action: SpawnAction, path: str) -> str:
    place = f"'{action.depfile_attribute}'" if action.depfile_attribute else "the inputs"
    return f"{path} is not declared; add it to {place} of {action.owner}, or depend on a target that has it"


def _undeclared_input(action: SpawnAction, spawn: Spawn, log: str, exec_root: str) -> str | None:
    """A file that the command missed, and that is in the workspace."""
    folders = {"", action.owner.folder, *map(os.path.dirname, spawn.inputs)}
    folders.update(word.removeprefix("-I") for word in spawn.argv if len(word) < 256)
    for match in _MISSING.finditer(_COLOUR.sub("", log[: 1 << 16])):
        for folder in sorted(folders):
            path = os.path.normpath(os.path.join(folder, match[1] or match[2]))
            if (
                not path.startswith("/")
                and path not in spawn.inputs
                and os.path.isfile(f"{exec_root}/{path}")
            ):
                return path
    return None
