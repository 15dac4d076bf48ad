"""How one build is to be carried out, and what it says of each action."""

import os
import zlib
from dataclasses import dataclass, field
from enum import Enum

from pybuild.api.action import Action
from pybuild.errors import UserError
from pybuild.execution import gpus
from pybuild.execution.host import HostOptions
from pybuild.execution.policy import ON_WORKERS, PolicyFlags
from pybuild.remote.options import RemoteOptions

DEFAULT_CACHE_SIZE = 20 << 30


@dataclass(frozen=True, slots=True)
class ExecutionOptions:
    # Zero is one for each core, or many with a remote executor.
    jobs: int = 0
    keep_going: bool = False
    # "" for none.
    disk_cache: str = ""
    disk_cache_max_size: int = DEFAULT_CACHE_SIZE
    sandbox: bool = True
    sandbox_debug: bool = False
    workers: bool = True
    # How much there is of each resource that a `resources:<name>:<count>` tag can ask for.
    resources: tuple[tuple[str, float], ...] = ()
    dry_run: bool = False
    check_determinism: bool = False
    fast_recompile: bool = False
    workspace_status_command: str = ""
    embed_label: str = ""
    host: HostOptions = field(default_factory=HostOptions)
    remote: RemoteOptions = field(default_factory=RemoteOptions)

    @property
    def policy_flags(self) -> PolicyFlags:
        pairs = (text.partition("=") for text in self.remote.remote_default_exec_properties)
        properties = tuple((name, value) for name, _, value in pairs)
        # A failed action's sandbox is kept only for a plain command.
        workers = self.workers and not self.sandbox_debug
        gpu_count = dict(self.resources).get(gpus.RESOURCE, 1)
        # Two clusters may have different workers. A key holds no address, and no login.
        cluster = f"{self.remote.remote_executor.rpartition('@')[2]} {self.remote.remote_instance_name}"
        executor = self.remote.remote_executor and f"{ON_WORKERS} {zlib.crc32(os.fsencode(cluster)):08x}"
        shortcuts = self.fast_recompile and not self.against_shortcuts
        return PolicyFlags(self.sandbox, properties, executor, workers, gpu_count, shortcuts)

    @property
    def against_shortcuts(self) -> str:
        """The flag, if any, with which --fast_recompile has no effect."""
        flags = {
            # It would be sent what was made here, as the input of a later command.
            "--remote_executor": self.remote.remote_executor,
            # A step is given a file beside the source.
            "--spawn_strategy=local": not self.sandbox,
            "--check_determinism": self.check_determinism,
            "--sandbox_debug": self.sandbox_debug,
        }
        return next((flag for flag, is_given in flags.items() if is_given), "")

    @property
    def local_jobs(self) -> int:
        cores = len(os.sched_getaffinity(0))
        return min(self.jobs or cores, cores) if self.remote.remote_executor else self.jobs or cores

    @property
    def remote_jobs(self) -> int:
        return self.jobs or 64


class Runner(Enum):
    """What gave an action its result."""

    UP_TO_DATE = "up to date"
    DISK_CACHE = "disk cache hit"
    REMOTE_CACHE = "remote cache hit"
    SANDBOX = "sandbox"
    LOCAL = "local"
    REMOTE = "remote"
    INTERNAL = "internal"
    # In a dry run: it would run, or it comes after one that would.
    WOULD_RUN = "would run"
    MAY_RUN = "may run"

    @property
    def ran_command(self) -> bool:
        return self in (Runner.SANDBOX, Runner.LOCAL, Runner.REMOTE)


@dataclass(slots=True)
class Step:
    """What happened to one action in one build. Times are those of time.monotonic()."""

    action: Action
    runner: Runner = Runner.UP_TO_DATE
    start: float = 0.0
    end: float = 0.0
    failed: bool = False
    # Why it failed, and with what code its command did, if so.
    error: UserError | None = None
    exit_code: int = 0
    # Its command failed, and its handler let the build go on.
    tolerated: bool = False
    # It was meant to do without the host, and had to be run again with it.
    needed_host: bool = False
    # Its outputs are those of its `shortcut`, so no cache may keep them.
    took_shortcut: bool = False
    log: bytes = b""
    # The ingredients of its key, now and when it was last built; see pybuild.execution.keys.
    ingredients: bytes = b""
    earlier_ingredients: bytes | None = None
    outputs_were_intact: bool = True
