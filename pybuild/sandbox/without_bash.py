"""Runs a plain script as Bash would, with the supervisor in its place: the programs' parent and leader.

Whatever cannot be started is left to Bash, so its errors are Bash's own.
"""

from __future__ import annotations

import os
import stat

from pybuild.sandbox.launch import Job, spawn
from pybuild.sandbox.rehearsal import BASH, rehearse, shape_of
from pybuild.system.quick_imports import signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pybuild.sandbox.launch import Running
    from pybuild.sandbox.protocol import Call, Command, Redirection, Script
    from pybuild.sandbox.rehearsal import Role, Roles

_MOST_REHEARSALS = 256
_WRITE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND
# The flags of each operator, and the streams that it replaces.
_OPERATORS = {
    "<": (os.O_RDONLY, (0,)),
    ">": (_WRITE, (1,)),
    ">>": (_APPEND, (1,)),
    "2>": (_WRITE, (2,)),
    "2>>": (_APPEND, (2,)),
    "&>": (_WRITE, (1, 2)),
}


class _ForBash(Exception):
    """Only Bash knows what to do with this."""


class Shell:
    def __init__(self, received: list[int]) -> None:
        """`received` is where the signals go that this process gets during a command."""
        self._received = received
        self._rehearsals: dict[object, Roles | None] = {}

    def run(self, script: Script, command: Command, log: int) -> Running:
        (settings, pipelines), env = script, command["env"]
        bash = os.stat(BASH)
        key = (shape_of(script), os.getcwd(), bash.st_ino, bash.st_ctime_ns, *env.items())
        if key not in self._rehearsals:
            if len(self._rehearsals) == _MOST_REHEARSALS:
                self._rehearsals.clear()
            self._rehearsals[key] = yield from rehearse(script, env)
        roles = self._rehearsals[key]
        # Like Bash, it looks each name up once.
        found: dict[str, str] = {}
        for number, pipeline in enumerate(pipelines):
            processes = roles and _start_pipeline(pipeline, roles[number], env, found, log)
            if not roles or not processes:
                rest = ["|".join(map(_text_of, each)) for each in pipelines[number:]]
                text = settings + "&&".join([":", *rest]) if number else command["argv"][2]
                (status,) = yield Job([spawn(BASH, (BASH, "-c", text), env, (0, log, log))])
                return os.waitstatus_to_exitcode(status), b""
            replaces_bash = roles[number][-1][1]
            statuses = yield Job(processes, under_supervisor=not replaces_bash)
            failures = [status for status in statuses if status and "pipefail" in settings]
            status = (failures or statuses)[-1]
            code = os.waitstatus_to_exitcode(status)
            if replaces_bash or (code == -signal.SIGINT and signal.SIGINT in self._received):
                return code, b""
            if code < 0:
                return 128 - code, _obituary(pipeline, processes, statuses, -code).encode()
            if code:
                return code, b""
        return 0, b""


def _start_pipeline(
    calls: list[Call], roles: list[Role], env: dict[str, str], found: dict[str, str], log: int
) -> list[int] | None:
    """None if it is for Bash, which then repeats at most the opening of some files."""
    opened: list[int] = []
    try:
        try:
            # Bash looks for the programs of a pipeline in children, which forget.
            known = found if len(calls) == 1 else dict(found)
            programs = [_program(argv[0], env, known) for argv, _, _ in calls]
            streams = _open_streams(calls, log, opened)
        except (_ForBash, OSError):
            return None
        return [_start(*each, env) for each in zip(calls, programs, roles, streams, strict=True)]
    finally:
        for descriptor in opened:
            os.close(descriptor)


def _program(name: str, env: dict[str, str], known: dict[str, str]) -> str:
    path = name if "/" in name else known.get(name) or known.setdefault(name, _look_up(name, env))
    if not os.access(path, os.X_OK):
        raise _ForBash
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        # Bash would run any other file itself.
        if not os.read(descriptor, 4).startswith((b"\x7fELF", b"#!")):
            raise _ForBash
    finally:
        os.close(descriptor)
    return path


def _look_up(name: str, env: dict[str, str]) -> str:
    for folder in env.get("PATH", "").split(":"):
        if not folder.startswith("/") or folder.endswith("/"):
            break
        if os.access(path := f"{folder}/{name}", os.X_OK):
            return path
    raise _ForBash


def _open_streams(calls: list[Call], log: int, opened: list[int]) -> list[list[int]]:
    """The standard input, output and error of each."""
    all_streams, source = [], 0
    for number, (_, _, redirections) in enumerate(calls, 1):
        streams = [source, log, log]
        if number < len(calls):
            source, streams[1] = os.pipe()
            opened += (source, streams[1])
        for operator, target, _ in redirections:
            if operator.endswith("&"):
                streams[int(operator[0])] = streams[int(target)]
                continue
            flags, replaced = _OPERATORS[operator]
            opened.append(_open(target, flags))
            for stream in replaced:
                streams[stream] = opened[-1]
        all_streams.append(streams)
    return all_streams


def _open(path: str, flags: int) -> int:
    """A named pipe would block this process, and a name in /proc or /dev may mean whoever opens it."""
    if path.startswith("/dev/") and path != os.devnull:
        raise _ForBash
    if path != os.devnull and os.access(path, os.F_OK, follow_symlinks=False):
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_dev != os.stat(".").st_dev:
            raise _ForBash
    return os.open(path, flags, 0o666)


def _start(call: Call, program: str, role: Role, streams: list[int], env: dict[str, str]) -> int:
    (argv, words, _), (variables, replaces_bash) = call, role
    group = 0 if replaces_bash else os.getpid()
    try:
        return spawn(program, argv, variables | {b"_": os.fsencode(program)}, streams, group)
    except OSError:
        # The rest of its pipeline may be running by now. With `exit` to come, Bash starts a child.
        return spawn(BASH, (BASH, "-c", words if replaces_bash else f"{words}; exit"), env, streams, group)


def _text_of(call: Call) -> str:
    return " ".join([call[1], *map(_spelling, call[2])])


def _spelling(redirection: Redirection) -> str:
    operator, _, text = redirection
    return operator + text if operator.endswith("&") else f"{operator} {text}"


def _obituary(calls: list[Call], processes: list[int], statuses: list[int], cause: int) -> str:
    """What Bash says of a pipeline whose exit code is that of a death by the signal `cause`."""
    if cause in (signal.SIGINT, signal.SIGPIPE):
        return ""
    if cause == signal.SIGTERM:
        return "Terminated\n"
    lines: list[str] = []
    for call, process, status in zip(calls, processes, statuses, strict=True):
        code = os.waitstatus_to_exitcode(status)
        state = str(signal.strsignal(-code)) if code < 0 else f"Exit {code}" if code else "Done"
        # Bash pads by the difference, whichever is longer, and does not repeat the first state.
        state = " " * 22 if lines and status == statuses[0] else state + " " * abs(24 - len(state))
        dumped = "(core dumped) " if os.WCOREDUMP(status) else ""
        start, joint = ("     ", "| ") if lines else (f"{BASH}: line 1: ", "")
        lines.append(f"{start}{process:5} {state}{dumped}{joint}{_text_of(call)}\n")
    return "".join(lines)
