"""Takes a folder that the user has named for an output base. The thin client imports this.

`clean --expunge` empties an output base, so a folder that has anything else in it is refused.
"""

import fcntl
import os

from pybuild import workspace
from pybuild.workspace import StartupError

# Bazel makes these in a folder that it takes, whatever is there.
_OF_BAZEL = ("DO_NOT_BUILD_HERE", "install")


def claim(base: str, root: str) -> None:
    """Raises StartupError."""
    try:
        if _owner(base) != root:
            _take(base, root)
        if _is_bazels(base):
            raise _refusal(base, "Bazel uses it too")
        _tell_collector(base)
    except OSError as error:
        raise _refusal(base, f"{error.filename}: {error.strerror}") from None


def _take(base: str, root: str) -> None:
    cache = workspace.cache_dir()
    if f"{cache}/".startswith(f"{base}/") or base.startswith(f"{cache}/"):
        raise _refusal(base, f"pybuild keeps other things in {cache}")
    os.makedirs(base, 0o700, exist_ok=True)
    folder = os.open(base, os.O_RDONLY | os.O_DIRECTORY)
    try:
        # Another command may be taking it at this moment.
        fcntl.flock(folder, fcntl.LOCK_EX)
        if not os.listdir(base):
            with open(f"{base}/{workspace.OWNER_FILE}", "xb") as file:
                file.write(os.fsencode(root))
        elif _is_bazels(base):
            raise _refusal(base, "it is Bazel's")
        elif (owner := _owner(base)) != root:
            raise _refusal(base, f"it is that of {owner}" if owner else "it has files that are not pybuild's")
    finally:
        os.close(folder)


def _owner(base: str) -> str | None:
    """The workspace whose output base it is."""
    if not os.path.isfile(path := f"{base}/{workspace.OWNER_FILE}"):
        return None
    if os.stat(path).st_uid != os.geteuid():
        raise _refusal(base, "it is another user's")
    with open(path, "rb") as file:
        owner = os.fsdecode(file.read(1 << 12))
    return owner if owner.startswith("/") and "\n" not in owner else None


def _is_bazels(base: str) -> bool:
    return os.path.exists(f"{base}/{_OF_BAZEL[0]}") or os.path.islink(f"{base}/{_OF_BAZEL[1]}")


def _tell_collector(base: str) -> None:
    """A link among the usual ones shows `cache gc` what runs there. It may remove the link, and no more."""
    link = workspace.usual_output_base(base)
    if not os.path.islink(link):
        os.makedirs(os.path.dirname(link), exist_ok=True)
        try:  # noqa: SIM105
            os.symlink(base, link)
        except FileExistsError:
            pass


def _refusal(base: str, reason: str) -> StartupError:
    hint = "give --output_base a folder that is new or empty, before the command"
    return StartupError(f"{base} cannot be the output base: {reason}", hint=hint)
