"""One command with everything that it may see: what a sandbox or a remote worker is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from pybuild.store.content import Blob, Content, Link
from pybuild.store.installation import Installation


class Input(NamedTuple):
    content: Blob | Link
    # The absolute path that holds the content now. Empty for a link and for an empty file.
    origin: str


class WorkerCall(NamedTuple):
    """A request to a persistent worker, which stands in for a spawn's `argv`."""

    # Calls with the same key may go to the same process.
    key: str
    argv: tuple[str, ...]
    is_json: bool
    request: bytes


class HostAccess(NamedTuple):
    """How what a sandbox on this machine shows of the host differs from the system folders."""

    # Real paths, each with the path to show it at.
    mounts: tuple[tuple[str, str], ...] = ()
    blocked: tuple[str, ...] = ()
    # If there are any, it sees these files and no others.
    only_files: tuple[str, ...] = ()
    # Changes with the folders around the mounts, whose entries a sandbox may have listed when it was made.
    stamp: tuple[int, ...] = ()


class WorkFiles(NamedTuple):
    """What lies in a command's work folder, as `WorkEntry` values by path. Neither dict is ever changed."""

    source_root: str
    sources: dict[str, Any]
    layers: dict[str, Any]
    # Folders of the host that links in it lead to.
    shown: tuple[str, ...]
    outputs: tuple[str, ...]
    # The output folder that takes the command's changes, if any.
    layer: str


_SYSTEM_FOLDERS = HostAccess()


@dataclass(frozen=True, slots=True)
class Spawn:
    """All paths are relative to the execution root. Directories among the inputs come flattened."""

    # argv[0] with a slash is relative to `cwd`; without one it is looked up in env["PATH"].
    argv: tuple[str, ...]
    # The whole environment.
    env: dict[str, str]
    inputs: dict[str, Input]
    installations: tuple[Installation, ...] = ()
    # Input directories that hold nothing, and so have no trace in `inputs`.
    empty_dirs: tuple[str, ...] = ()
    # The parents of all outputs, and `output_dirs` themselves, exist when the command starts.
    # A link among `output_files` is followed and stored as the file that it names.
    output_files: tuple[str, ...] = ()
    output_dirs: tuple[str, ...] = ()
    output_links: tuple[str, ...] = ()
    cwd: str = ""
    timeout: float | None = None
    # On this machine: the time between SIGTERM and SIGKILL, and who is told what it prints as it does.
    grace_seconds: float = 0.0
    on_output: Callable[[bytes], None] | None = None
    worker: WorkerCall | None = None
    work: WorkFiles | None = None
    network: bool = False
    # Absolute paths of device files or folders to show, such as /dev/kfd.
    devices: tuple[str, ...] = ()
    host: HostAccess = _SYSTEM_FOLDERS
    # Remote platform properties.
    properties: tuple[tuple[str, str], ...] = ()
    # All else that can change its result, for the remote key.
    salt: str = ""


class SpawnResult(NamedTuple):
    # Negative for a signal, as in subprocess.
    exit_code: int
    # Standard output and error in the order written, cut in the middle if very long.
    log: bytes
    # The declared outputs that exist, whatever the exit code.
    outputs: dict[str, Content]
    seconds: float
    timed_out: bool = False
    # Whether it ran on this machine, with no other command of the build beside it.
    alone: bool = False
    # The inputs that the command opened, where that could be seen. "" and "a/" are folders that it listed.
    opened: frozenset[str] | None = None
    # What a persistent worker answered, as it wrote it.
    response: bytes | None = None
    # Whether it ran on this machine and could use any of its files.
    had_host: bool = False
    # What it opened or changed in its work folder, where that could be seen. A folder ends in a slash.
    work_opened: list[str] | None = None
    # The content that the sources among those had, where it is known.
    work_sources: dict[str, tuple[str, int, bool] | None] | None = None


class InputsChanged(Exception):
    """These inputs no longer hold the content that the spawn names, so it has no result."""

    def __init__(self, paths: list[str]) -> None:
        super().__init__(", ".join(paths))
        self.paths = paths
