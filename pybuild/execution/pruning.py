"""Which of a command's prunable inputs count. One is left out only if it is known not to have been read.

A depfile alone does not show that: no compiler lists what its assembler reads. The sandbox on this machine
sees each file that a command opens. Elsewhere a depfile is believed only if no assembly is involved.
"""

import functools
import os
import re

from pybuild.errors import UserError
from pybuild.execution import failures
from pybuild.execution.command import Command
from pybuild.execution.depfile import inputs_named, parse_depfile
from pybuild.execution.inputs import Inputs
from pybuild.execution.keys import command_text
from pybuild.execution.options import Runner
from pybuild.store.content import Blob, Link
from pybuild.store.materialize import WrongContent, read_chunks, verified

_ASSEMBLY = re.compile(rb"\b_*asm_*\b|incbin|\.include\b", re.IGNORECASE)


def used_inputs(command: Command, opened: frozenset[str] | None = None) -> tuple[str, ...] | None:
    """None for all of them. `opened` has the inputs that the command was seen to open, if it was watched."""
    action, inputs = command.action, command.inputs
    listing = action.depfile or action.unused_inputs_list
    sandboxed = command.step.runner is not Runner.LOCAL
    if listing is None or (sandboxed and not inputs.prunable):
        return None
    with open(f"{command.exec_root}/{listing.path}", "rb") as file:
        text = os.fsdecode(file.read())
    if listing is action.unused_inputs_list:
        return _with_links(inputs, inputs.files.keys() - text.splitlines(), watched=False)
    named, strangers = inputs_named(parse_depfile(text), inputs.files)
    if opened is not None:
        return _with_links(inputs, named | opened, watched=True)

    tools = tuple(f"external/{name}/" for name in inputs.installations)
    strangers = [path for path in strangers if not path.startswith(tools)]
    if not sandboxed:
        _refuse_undeclared(command, strangers)
    # A name that is no input's may be another spelling of one.
    if strangers or not inputs.prunable or command.policy.partial_depfile:
        return None
    if _involves_assembly(command, named):
        return None
    # A file that a flag names, such as a profile, need not be in the depfile.
    line = command_text(command.recipe)
    return _with_links(inputs, named | {path for path in inputs.prunable if path in line}, watched=False)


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


def _involves_assembly(command: Command, named: set[str]) -> bool:
    inputs = command.inputs
    if _ASSEMBLY.search(os.fsencode(command_text(command.recipe))):
        return True
    entries = (inputs.files[inputs.aliases.get(path, path)] for path in named)
    try:
        return any(isinstance(blob, Blob) and _holds_assembly(blob, origin) for blob, origin in entries)
    except WrongContent:
        # It is only remote, or has just changed.
        return True


@functools.lru_cache(1 << 14)
def _holds_assembly(blob: Blob, origin: str) -> bool:
    return bool(blob.size and _ASSEMBLY.search(b"".join(verified(blob, read_chunks(origin, blob.size)))))
