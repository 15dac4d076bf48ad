"""`ctx.info_file` and `ctx.version_file`: what --workspace_status_command says, for rules that stamp.

They are written before a build, and are sources to it. A change to the stable one runs its readers again.
As in Bazel, the volatile one is fresh for whatever runs, but causes nothing to run.
"""

import contextlib
import getpass
import os
import socket
import time
from pathlib import Path

from pybuild import programs
from pybuild.api.file import OUTPUT_ROOT, File
from pybuild.api.label import Label
from pybuild.errors import ExitCode, UserError

_STABLE, _VOLATILE = "stable-status.txt", "volatile-status.txt"
VOLATILE_PATH = f"{OUTPUT_ROOT}/{_VOLATILE}"
_CLOCK = "status-clock"


def status_files(exec_root: str) -> dict[str, File]:
    files = {}
    for member, name in (("info_file", _STABLE), ("version_file", _VOLATILE)):
        file = files[member] = File("", f"{OUTPUT_ROOT}/{name}", Label("", OUTPUT_ROOT, name))
        file.origin = f"{exec_root}/{file.path}"
    return files


def write_status(root: str, exec_root: str, command: str, embed_label: str, stamp: bool) -> bool:
    """Whether it changed anything.

    Without `stamp` the files name no user, machine or time, so that their readers' results can be shared.
    """
    fixed = os.environ.get("SOURCE_DATE_EPOCH") if stamp else "0"
    if fixed and not (fixed.isdecimal() and int(fixed) < 1 << 40):
        raise UserError(
            f"SOURCE_DATE_EPOCH is {fixed!r}, and must be a number of seconds", exit_code=ExitCode.ENVIRONMENT
        )
    stable = {"BUILD_EMBED_LABEL": embed_label, **_who(stamp)}
    volatile = _when(int(fixed or time.time()))
    for key, value in (_ask(command, root) if command else {}).items():
        (stable if key.startswith("STABLE_") or key in stable else volatile)[key] = value
    files = {_STABLE: stable, _VOLATILE: volatile, _CLOCK: {"TIME": fixed or "now"}}
    return any([_update(Path(exec_root, OUTPUT_ROOT, name), pairs) for name, pairs in files.items()])


def read_status(exec_root: str) -> dict[str, str]:
    """What the two files say, but with the user, machine and time that they leave out without --stamp."""
    texts = (os.fsdecode(Path(exec_root, OUTPUT_ROOT, name).read_bytes()) for name in (_STABLE, _VOLATILE))
    lines = (line.partition(" ") for text in texts for line in text.split("\n") if line)
    left_out, real = _who(False) | _when(0), _who(True) | _when(int(time.time()))
    return {key: real[key] if left_out.get(key) == value else value for key, _, value in lines}


def volatile_fingerprint(exec_root: str) -> str:
    """Stands for the volatile file in deciding what is out of date. A time that was asked for does count."""
    return Path(exec_root, OUTPUT_ROOT, _CLOCK).read_text()


def _update(path: Path, pairs: dict[str, str]) -> bool:
    text = os.fsencode("".join(f"{key} {value}\n" for key, value in sorted(pairs.items())))
    with contextlib.suppress(FileNotFoundError):
        if path.read_bytes() == text:
            return False
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text)
    return True


def _who(stamp: bool) -> dict[str, str]:
    return {
        "BUILD_HOST": socket.gethostname() if stamp else "redacted",
        "BUILD_USER": user_name() if stamp else "redacted",
    }


def _when(now: int) -> dict[str, str]:
    return {
        "BUILD_TIMESTAMP": str(now),
        "FORMATTED_DATE": time.strftime("%Y %b %d %H %M %S %a", time.gmtime(now)),
    }


def user_name() -> str:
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
    lines = [os.fsdecode(line).strip().partition(" ") for line in ran.stdout.splitlines()]
    return {key: value for key, _, value in lines if key}
