"""Ends all descendants of a process that adopts orphans."""

import os

from pybuild.sandbox.quick_imports import signal, suppress


def end_children() -> None:
    """Returns when none is left. Each round's orphans are the next round's children."""
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            if os.getpid() == 1:
                # As the first process of the sandbox's PID namespace, which holds nothing else.
                os.kill(-1, signal.SIGKILL)
                os.wait()
                continue
            killed = [child for child in _children() if _kill(child)]
            if not killed:
                return  # What is left belongs to another user.
            for child in killed:
                os.waitpid(child, 0)


def _kill(child: int) -> bool:
    try:
        os.kill(child, signal.SIGKILL)
    except PermissionError:
        return False
    return True


def _children() -> list[int]:
    found = []
    for process in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(ChildProcessError):
            # This fails for all but a child, whose id cannot be reused until it is waited for.
            os.waitid(os.P_PID, process, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            found.append(process)
    return found
