"""Puts paths that an editor can open in the place of the sandbox's."""

import os
import re

from pybuild.execution.command import Command
from pybuild.execution.work.folder import ABSOLUTE
from pybuild.store.installation import SANDBOX_FOLDER

_PATH = re.compile(rf"""(?:{ABSOLUTE.pattern}|{SANDBOX_FOLDER}/([^/\s]+))([^\s"'`:;,()<>\x1b\\]*)""")


def with_real_paths(log: bytes, command: Command) -> bytes:
    folder, tools = command.work, command.inputs.installations
    if not folder or not log:
        return log

    def real(found: re.Match[str]) -> str:
        tool, path = found.groups()
        if tool:
            return tools[tool].path + path if tool in tools else found[0]
        return folder.real_path(path) or found[0]

    return os.fsencode(_PATH.sub(real, os.fsdecode(log)))
