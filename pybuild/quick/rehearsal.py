"""Leaves the record from which a new process answers a command that has nothing to do.

The session runs the command once more, as the resident process would, but under a trace, and may do no
work. What it then says depends on nothing but what it looked at.
"""

import contextlib
import io
import os
import re
import time
from typing import TYPE_CHECKING

from pybuild.cli.main import run_command
from pybuild.errors import WorkAhead
from pybuild.own_files import installation
from pybuild.quick.answer import place_of
from pybuild.quick.trace import Trace
from pybuild.quick.witness import Witness
from pybuild.session import Session
from pybuild.store.holds import start_time
from pybuild.system import checked_file
from pybuild.system.variables import READ_ONCE

if TYPE_CHECKING:
    from pybuild.quick.answer import Record

_RECORDS_KEPT = 8
_SECONDS = re.compile(rb"(?<=, in )\d+\.\d\d(?= s\n\Z)")


class _Transcript(io.StringIO):
    def __init__(self, is_terminal: bool) -> None:
        super().__init__()
        self._is_terminal = is_terminal

    def isatty(self) -> bool:
        return self._is_terminal


def leave_record(session: Session, argv: list[str], is_terminal: bool) -> str:
    """Says why it left none, if so. It needs the command's folder and environment, and spends the session."""
    if not session.can_be_repeated():
        return "a new process would do or say more"
    trace, said = Trace(session.lock_files), _Transcript(is_terminal)
    trace.note("process")
    trace.note("variables", READ_ONCE)
    started = _start_of_process()
    for path in installation():
        status = trace.note("status", path, True)
        if isinstance(status, tuple) and status[-1] >= started:
            return f"{path} has changed since this process started"

    session.begin_rehearsal()
    code = None
    with (
        contextlib.redirect_stderr(said),
        contextlib.redirect_stdout(_Transcript(False)) as out,
        trace.running(),
        # Even showing an error may be refused, as with --show_timestamps.
        contextlib.suppress(WorkAhead),
    ):
        code = run_command(argv, lambda _: session, session.engine.interrupted, is_rehearsal=True)
    parts = _SECONDS.split(said.getvalue().encode(errors="backslashreplace"))
    if trace.refused or code != 0 or out.getvalue() or not session.can_be_repeated():
        return trace.refused or said.getvalue() or "there is work to do"

    path = place_of(session.output_base, argv, is_terminal)
    record: Record = {
        "said": tuple(parts),
        "locks": trace.locks,
        "looks": trace.looks,
        "files": session.watcher.batches() if isinstance(session.watcher, Witness) else [],
        "host": session.executor.host.as_known(),
        "marks": list(dict.fromkeys(trace.marks)),
    }
    checked_file.write(path, record)
    _remove_the_oldest(os.path.dirname(path))
    return ""


def _start_of_process() -> int:
    """By the clock of files."""
    ticks = int(start_time(os.getpid()) or 0)
    age = time.clock_gettime_ns(time.CLOCK_BOOTTIME) - ticks * 10**9 // os.sysconf("SC_CLK_TCK")
    return time.time_ns() - age


def _remove_the_oldest(folder: str) -> None:
    with contextlib.suppress(OSError):
        paths = sorted((f"{folder}/{name}" for name in os.listdir(folder)), key=os.path.getmtime)
        for path in paths[:-_RECORDS_KEPT]:
            os.unlink(path)
