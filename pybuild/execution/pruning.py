"""Which of a command's prunable inputs count. One is left out only if it is known not to have been read.

A depfile alone does not show that: no compiler lists what its assembler reads. The sandbox on this machine
sees each file that a command opens. Elsewhere a depfile is believed only if no assembly is involved.
"""

import os

from pybuild.errors import UserError
from pybuild.execution import failures
from pybuild.execution.command import Command
from pybuild.execution.inputs import Inputs
from pybuild.execution.keys import command_text
from pybuild.execution.options import Runner
from pybuild.execution.scanning import ASSEMBLY, Text, may_hold
from pybuild.store.content import Blob, Link


def used_by_list(command: Command, unused: list[str]) -> tuple[str, ...] | None:
    """For an `unused_inputs_list`. None is for all of them."""
    return _with_links(command.inputs, command.inputs.files.keys() - unused, watched=False)


def used_by_depfile(
    command: Command, named: set[str], strangers: list[str], opened: frozenset[str] | None
) -> tuple[str, ...] | None:
    """None for all of them. `named` has the depfile's inputs, and `strangers` its other relative names.

    `opened` has the inputs that the command was seen to open, if it was watched.
    """
    inputs = command.inputs
    if opened is not None:
        return _with_links(inputs, named | opened, watched=True)

    tools = tuple(f"external/{name}/" for name in inputs.installations)
    strangers = [path for path in strangers if not path.startswith(tools)]
    if command.step.runner is Runner.LOCAL:
        _refuse_undeclared(command, strangers)
    # A name that is no input's may be another spelling of one.
    if strangers or not inputs.prunable or command.policy.partial_depfile:
        return None
    line = command_text(command.recipe)
    if ASSEMBLY.search(os.fsencode(line)) or any(
        may_hold(text, ASSEMBLY) for text in texts_of(inputs, named)
    ):
        return None
    # A file that a flag names, such as a profile, need not be in the depfile.
    return _with_links(inputs, named | {path for path in inputs.prunable if path in line}, watched=False)


def texts_of(inputs: Inputs, paths: set[str]) -> list[Text]:
    entries = (inputs.files[inputs.aliases.get(path, path)] for path in paths)
    return [Text(origin, blob) for blob, origin in entries if isinstance(blob, Blob)]


def _with_links(inputs: Inputs, read: set[str], watched: bool) -> tuple[str, ...] | None:
    """A depfile names a link and not its file, and the sandbox sees the file and not the link."""
    links = {path for path in inputs.sources if type(inputs.files[path].content) is Link}
    links -= inputs.aliases.keys()
    if not inputs.prunable or (links and not watched):
        return None
    read = read | links | {file for alias, file in inputs.aliases.items() if alias in read}
    return tuple(sorted(read & inputs.prunable))


def _refuse_undeclared(command: Command, paths: list[str]) -> None:
    action = command.action
    for path in paths:
        if os.path.exists(f"{command.exec_root}/{path}"):
            hint = failures.undeclared_hint(action, path)
            raise UserError(
                f"{action.owner}: {action.description} read the undeclared file {path}", hint=hint
            )
