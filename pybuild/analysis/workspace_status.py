"""`ctx.info_file` and `ctx.version_file`: what --workspace_status_command says, for rules that stamp.

They are written before a build, and are sources to it. So a change runs only their readers again.
"""

import getpass
import os
import socket
import time
from pathlib import Path

from pybuild import programs
from pybuild.api.file import OUTPUT_ROOT, File
from pybuild.api.label import Label
from pybuild.errors import UserError

_STABLE, _VOLATILE = "stable-status.txt", "volatile-status.txt"
_TIMES = ("BUILD_TIMESTAMP", "FORMATTED_DATE")


def status_files(exec_root: str) -> dict[str, File]:
    files = {}
    for member, name in (("info_file", _STABLE), ("version_file", _VOLATILE)):
        file = files[member] = File("", f"{OUTPUT_ROOT}/{name}", Label("", OUTPUT_ROOT, name))
        file.origin = f"{exec_root}/{file.path}"
    return files


def write_status(root: str, exec_root: str, command: str, embed_label: str, stamp: bool) -> bool:
    """Whether it changed anything. The time is new only when something else is, or no build would be a no-op.

    Without `stamp` the files name no user, machine or time, so that their readers' results can be shared.
    """
    now = int(os.environ.get("SOURCE_DATE_EPOCH") or time.time()) if stamp else 0
    stable = {
        "BUILD_EMBED_LABEL": embed_label,
        "BUILD_HOST": socket.gethostname() if stamp else "redacted",
        "BUILD_USER": _user() if stamp else "redacted",
    }
    volatile = dict(
        zip(_TIMES, (str(now), time.strftime("%Y %b %d %H %M %S %a", time.gmtime(now))), strict=True)
    )
    given = _ask(command, root) if command else {}
    for key, value in given.items():
        (stable if key.startswith("STABLE_") or key in stable else volatile)[key] = value
    paths = [Path(exec_root, OUTPUT_ROOT, name) for name in (_STABLE, _VOLATILE)]
    passing = [] if "SOURCE_DATE_EPOCH" in os.environ else [key for key in _TIMES if key not in given]
    before = [_pairs(path.read_bytes()) if path.exists() else {} for path in paths]
    if before[0] == stable and before[1] | {key: volatile[key] for key in passing} == volatile and before[1]:
        return False
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    for path, pairs in zip(paths, (stable, volatile), strict=True):
        path.write_bytes(os.fsencode("".join(f"{key} {value}\n" for key, value in sorted(pairs.items()))))
    return True


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())


def _ask(command: str, root: str) -> dict[str, str]:
    ran = programs.run(["/bin/sh", "-c", command], cwd=root)
    if ran.code:
        error = UserError(f"--workspace_status_command exited with {ran.code}: {command}")
        error.log = ran.stderr
        raise error
    return _pairs(ran.stdout)


def _pairs(data: bytes) -> dict[str, str]:
    lines = [os.fsdecode(line).strip().partition(" ") for line in data.splitlines()]
    return {key: value for key, _, value in lines if key}
