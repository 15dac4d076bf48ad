"""What the user is told when a command fails."""

import os
import re
import shlex
import signal

from pybuild.api.action import SpawnAction
from pybuild.errors import UserError
from pybuild.execution.host import Host
from pybuild.execution.host_paths import paths_in
from pybuild.spawn import Spawn, SpawnResult

_MISSING = re.compile(
    r"""'([^'\n\0]++)' file not found|(?<![^\s:'"])([^\s:'"\0]++)['"]?: (?:No such file|not found)"""
)
_CANNOT_START = (126, 127)
_CANNOT_FIND = re.compile(r"(?m)cannot open shared object|unable to find library|: (command )?not found$")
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
    if action.work:
        error.context.append(f"it ran: {shlex.join(spawn.argv)}")
        error.context.append("--sandbox_debug keeps its files, and gives a shell in which to repeat it")
        return error
    log = _COLOUR.sub("", result.log[: 1 << 16].decode(errors="replace"))
    sought = [match[1] or match[2] for match in _MISSING.finditer(log)]
    if undeclared := _undeclared_input(action, spawn, sought, exec_root):
        error.hint = undeclared_hint(action, undeclared)
    else:
        error.hint = _other_path_hint(spawn, sought) or _output_hint(action, spawn, result, missing)
    error.context.append(f"to repeat it: {command_line(spawn, exec_root)}")
    return error


def lacked_host(result: SpawnResult, host: Host) -> bool:
    """Whether a command that was shown only the essentials may have failed for want of more.

    It is a guess, and either mistake is safe: one costs a second run, and the other is an error.
    """
    log = _COLOUR.sub("", os.fsdecode(result.log[: 1 << 16] + result.log[1 << 16 :][-1 << 16 :]))
    if result.exit_code in _CANNOT_START or _CANNOT_FIND.search(log):
        return True
    hidden = set(paths_in(log, host.view.mount_points)) - set(host.essentials.only_files)
    return any(os.path.exists(host.view.resolve(path).end) for path in hidden if "\0" not in path)


def undeclared_hint(action: SpawnAction, path: str) -> str:
    place = f"'{action.depfile_attribute}'" if action.depfile_attribute else "the inputs"
    return f"{path} is not declared; add it to {place} of {action.owner}, or depend on a target that has it"


def _other_path_hint(spawn: Spawn, sought: list[str]) -> str | None:
    """For a file that the command missed although it is among the inputs."""
    found = (path for name in sought for path in spawn.inputs if path.endswith(f"/{name}"))
    path = next(found, None)
    return path and f"the action has {path}; name it by that path, or add its folder to the search path"


def _output_hint(action: SpawnAction, spawn: Spawn, result: SpawnResult, missing: list[str]) -> str | None:
    for file in action.output_files:
        if file.short_path in missing and (not result.exit_code or file.short_path in spawn.argv):
            return (
                f"it must write {file.path}: that is $(location) or $@ in a genrule, and file.path in a rule"
            )
    return None


def _undeclared_input(action: SpawnAction, spawn: Spawn, sought: list[str], exec_root: str) -> str | None:
    """A file that the command missed, and that is in the workspace."""
    folders = {"", action.owner.folder, *map(os.path.dirname, spawn.inputs)}
    folders.update(word.removeprefix("-I") for word in spawn.argv if len(word) < 256)
    for name in sought:
        for folder in sorted(folders):
            path = os.path.normpath(os.path.join(folder, name))
            if (
                not path.startswith("/")
                and path not in spawn.inputs
                and os.path.isfile(f"{exec_root}/{path}")
            ):
                return path
    return None
