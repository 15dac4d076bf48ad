"""A spawn as the protocol's Action. Its digest is the key of the result, wherever the spawn ran."""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from pybuild.remote.errors import Refused
from pybuild.remote.installations import Installations
from pybuild.remote.merkle import EMPTY_FOLDER, Node, encode_folders
from pybuild.remote.messages import Message, reapi
from pybuild.remote.transport import Digest
from pybuild.spawn import Spawn
from pybuild.store.content import Link

# Some workers mount the input root as "/", where a package named `lib` or `tmp` would be hidden.
_EXECUTION_ROOT = "execroot"

_LAUNCHER = re.sub(r"(?m)^#.*\n", "", Path(__file__).with_name("launcher.sh").read_text())
# A shell drops or overwrites any other variable on the way to the command.
_SURVIVES_A_SHELL = re.compile(r"(?!(PWD|OLDPWD|IFS|OPTIND|PPID|SHLVL|_)$)[A-Za-z_]\w*", re.ASCII)


class Action(NamedTuple):
    digest: Digest
    # The encoded Action and Command.
    description: dict[Digest, bytes]
    # The encoded folders of the input tree, but those of installations.
    folders: dict[Digest, bytes]


def describe(
    spawn: Spawn, installations: Installations, default_properties: dict[str, str], cacheable: bool = True
) -> Action:
    """Raises Refused if the protocol cannot express the spawn."""
    nodes: list[tuple[str, Node]] = [
        (path, EMPTY_FOLDER) for path in (spawn.cwd, *spawn.output_dirs, *spawn.empty_dirs) if path
    ]
    nodes += ((path, entry.content) for path, entry in spawn.inputs.items())
    properties = sorted((default_properties | dict(spawn.properties)).items())
    platform = {"properties": [{"name": name, "value": value} for name, value in properties]}
    system = os.uname()
    try:
        nodes += ((f"external/{each.name}", installations.node(each)) for each in spawn.installations)
        nodes += _links_from_working_folder(spawn)
        inner, folders = encode_folders(nodes)
        root, outer = encode_folders([(_EXECUTION_ROOT, inner)])
        command = _command(spawn, platform if properties else None).SerializeToString()
    except UnicodeError:
        raise Refused("a name or argument in it is not UTF-8") from None
    except OSError as error:
        raise Refused(f"cannot read {error.filename}: {error.strerror}") from None
    action = reapi.Action(
        command_digest=Digest.of(command).to_message(),
        input_root_digest=root.to_message(),
        timeout=duration(spawn.timeout) if spawn.timeout else None,
        do_not_cache=not cacheable,
        # What can change a result but has no field of its own.
        salt=json.dumps([system.sysname, system.machine, spawn.network, spawn.devices, spawn.salt]).encode(),
        platform=platform if properties else None,
    ).SerializeToString()
    return Action(Digest.of(action), {Digest.of(data): data for data in (action, command)}, folders | outer)


def _links_from_working_folder(spawn: Spawn) -> list[tuple[str, Node]]:
    """Programs that record their folder look for it in the working one, which may not be the root."""
    names = [each.name for each in spawn.installations if each.remote_copy and spawn.cwd]
    up = "../" * (spawn.cwd.count("/") + 2)
    return [(f"{spawn.cwd}/external/{name}", Link(f"{up}external/{name}")) for name in names]


def duration(seconds: float) -> Message:
    return {"seconds": int(seconds), "nanos": int(seconds % 1 * 1e9)}


def _command(spawn: Spawn, platform: Message) -> Message:
    settled = sorted({*spawn.output_files, *spawn.output_dirs})
    environment = sorted(spawn.env.items())
    fragile = [f"{name}={value}" for name, value in environment if not _SURVIVES_A_SHELL.fullmatch(name)]
    argv = ["/usr/bin/env", "--", *fragile, *spawn.argv] if fragile else spawn.argv
    return reapi.Command(
        arguments=["/bin/sh", "-c", _LAUNCHER, "pybuild", spawn.cwd, str(len(settled)), *settled, *argv],
        environment_variables=[{"name": name, "value": value} for name, value in environment],
        # A server reads one spelling of the outputs, by its version, and without it returns none.
        output_files=sorted({*spawn.output_files, *spawn.output_links}),
        output_directories=sorted(set(spawn.output_dirs)),
        output_paths=sorted({*settled, *spawn.output_links}),
        platform=platform,
        working_directory=_EXECUTION_ROOT,
    )
