"""Starts the surveyor before it is known to be needed, if this workspace has needed it before.

In a process that serves one command, the quick look then takes place while pybuild is being imported.
"""

import contextlib
import marshal
import os

from pybuild.host.identity import HostIdentity
from pybuild.host.view import HostView

_FILE = "host_view"
_started: list[HostIdentity] = []


def note_need(output_base: str, view: HostView, name: str, memo_folder: str) -> None:
    with contextlib.suppress(OSError), open(f"{output_base}/{_FILE}", "wb") as file:
        marshal.dump(((view.mounts, view.hidden), name, memo_folder), file)


def was_needed(output_base: str) -> bool:
    return os.path.exists(f"{output_base}/{_FILE}")


def start(output_base: str, expects_work: bool) -> None:
    """With the last build's flags. Whoever takes it must see that it serves this one's."""
    with (
        contextlib.suppress(OSError, EOFError, ValueError, TypeError),
        open(f"{output_base}/{_FILE}", "rb") as file,
    ):
        view, name, memo_folder = marshal.load(file)
        _started.append(HostIdentity(HostView(*view), name, memo_folder))
        _started[-1].start(quick_first=True)
        if expects_work:
            _started[-1].start_thorough_look()


def take() -> HostIdentity | None:
    return _started.pop() if _started else None
