"""Leaves records for quick answers in this process, asks for one in another, and holds it to a full build."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from harness import Workspace

from pybuild.quick.rehearsal import leave_record
from pybuild.quick.witness import Witness
from pybuild.session import Session

_ASK = (
    "import os, sys; from pybuild.quick.answer import answer; from pybuild.workspace import output_base; "
    "print(answer(output_base(os.getcwd()), sys.argv[1:]))"
)


class OneCommand(Workspace):
    """Has the session of a process that serves one command."""

    def __init__(self, like):
        vars(self).update(vars(like), _session=None)

    def _open_session(self, root):
        self._session = self._session or Session(root, Witness(), self.interrupted, lasts=False)
        return self._session


def end_with_a_record(workspace, argv):
    """Ends the session as a process does. Says why it left no record, if so."""
    try:
        with workspace.surroundings(), ThreadPoolExecutor(1) as thread:
            return thread.submit(leave_record, workspace._session, argv, False).result()
    finally:
        Workspace.restart(workspace)


def quick_answer(workspace, argv):
    """What it says, or None. Nothing is built."""
    ran = subprocess.run(
        [sys.executable, "-c", _ASK, *argv],
        cwd=workspace.root,
        env=workspace.env,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0 and (ran.stdout == "True\n" or not ran.stderr), ran.stderr
    return ran.stderr if ran.stdout == "True\n" else None


def has_true_answer(workspace, argv):
    """Whether there is a quick answer. A new process must then do nothing, and say the same."""
    if (said := quick_answer(workspace, argv)) is None:
        return False
    fresh = OneCommand(workspace)
    try:
        full = fresh.pybuild(*argv, code=None)
    finally:
        fresh.restart()
    assert (full.code, full.log, timeless(full.err)) == (0, [], timeless(said)), (
        f"a wrong quick answer to {argv}"
    )
    return True


def timeless(text):
    return re.sub(r", in [\d.]+ s$", "", text)
