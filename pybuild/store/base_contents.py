"""What pybuild keeps in an output base. One that the user has named may have other things too."""

from collections.abc import Iterable

from pybuild.store import holds, marks
from pybuild.workspace import WORKSPACE_MARK

# What a plain `clean` removes.
OUTPUTS = (
    "analysis", "execroot", "journal", "journal.new", "last_build", "mirror", "quick", "sandbox",
    holds.FOLDER,
)  # fmt: skip
ALL = (
    *OUTPUTS, "ahead", "archives", "configured", "extensions", "host_view", "modules", "repositories",
    "server.log", "server.socket", "wheels", "wheels.lock", marks.BASE_LOCK, WORKSPACE_MARK,
)  # fmt: skip


def remove(base: str, names: Iterable[str]) -> None:
    """The caller holds the base's lock."""
    # Other processes may be waiting on the lock, or running a program.
    kept = {f"{base}/{marks.BASE_LOCK}", *holds.held(base)}
    # Without it, a folder that --output_base names would be taken for the user's own.
    kept.add(f"{base}/{WORKSPACE_MARK}")
    for name in names:
        holds.remove_all_but(f"{base}/{name}", kept)
