"""Ends all descendants of a process that adopts orphans."""

import os

from pybuild.system.quick_imports import signal, suppress

_leads_own_namespace = False


def lead_own_namespace() -> None:
    """For the first process of a PID namespace that was made for it, and so holds nothing else.

    The id 1 alone does not show that: a container's first process has it too.
    """
    global _leads_own_namespace
    _leads_own_namespace = os.getpid() == 1


def end_children() -> None:
    """Returns when none is left. Each round's orphans are the next round's children."""
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            if _leads_own_namespace:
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
    for process in _candidates():
        with suppress(ChildProcessError):
            # This fails for all but a child, whose id cannot be reused until it is waited for.
            os.waitid(os.P_PID, process, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            found.append(process)
    return found


def _candidates() -> set[int]:
    listed = list(filter(str.isdigit, os.listdir("/proc")))
    if os.readlink("/proc/self") == str(os.getpid()):
        return set(map(int, listed))
    # This /proc is an outer PID namespace's. It tells each process's ids in the inner ones too.
    found: set[int] = set()
    for name in listed:
        with suppress(OSError), open(f"/proc/{name}/status", "rb") as status:
            found.update(
                int(word) for line in status if line.startswith(b"NSpid:") for word in line.split()[1:]
            )
    return found
