"""Takes a folder that the user has named for an output base. The thin client imports this.

`clean` removes what has one of pybuild's names there, so a folder that has anything else in it is refused.
"""

import fcntl
import os

from pybuild import workspace
from pybuild.workspace import StartupError

# Bazel makes these in a folder that it takes, whatever is there.
_OF_BAZEL = ("DO_NOT_BUILD_HERE", "install")


def claim(base: str, root: str) -> None:
    """Raises StartupError."""
    check_apart(base, root)
    try:
        if _owner(base) != root:
            _take(base, root)
        if _is_bazels(base):
            raise _refusal(base, "Bazel uses it too")
        _tell_collector(base)
    except OSError as error:
        raise _refusal(base, f"{error.filename}: {error.strerror}") from None


def check_apart(base: str, root: str) -> None:
    """Raises StartupError."""
    if _holds(real := os.path.realpath(base), root):
        if real == base:
            raise _refusal(base, "the workspace is in it")
        raise StartupError(f"the output base {base} leads to the workspace itself", hint="remove that link")


def is_claimed(base: str, root: str) -> bool:
    try:
        return _owner(base) == root
    except OSError:
        return False


def _holds(folder: str, path: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _take(base: str, root: str) -> None:
    cache = workspace.cache_dir()
    if _holds(base, cache) or _holds(cache, base):
        raise _refusal(base, f"pybuild keeps other things in {cache}")
    above = base
    while (above := os.path.dirname(above)) != "/":
        if _owner(above):
            raise _refusal(base, f"it is inside the output base {above}")
    os.makedirs(base, 0o700, exist_ok=True)
    folder = os.open(base, os.O_RDONLY | os.O_DIRECTORY)
    try:
        # Another command may be taking it at this moment.
        fcntl.flock(folder, fcntl.LOCK_EX)
        if (owner := _owner(base)) == root:
            return
        if _is_bazels(base):
            raise _refusal(base, "it is Bazel's")
        if owner:
            _empty_if_abandoned(base, owner)
        elif names := os.listdir(base):
            path = f"{base}/{workspace.WORKSPACE_MARK}"
            is_anothers = workspace.WORKSPACE_MARK in names and os.lstat(path).st_uid != os.geteuid()
            reason = "it is another user's" if is_anothers else "it has files that are not pybuild's"
            raise _refusal(base, reason)
        with open(f"{base}/{workspace.WORKSPACE_MARK}", "wb") as file:
            file.write(os.fsencode(root))
    finally:
        os.close(folder)


def _empty_if_abandoned(base: str, owner: str) -> None:
    """As after a move. Nothing is kept, since repositories and outputs may have the old path in them."""
    from pybuild.store import base_contents, holds, marks

    if os.path.exists(owner) or not set(os.listdir(base)).issubset(base_contents.ALL):
        raise _refusal(base, f"it is that of {owner}")
    with open(f"{base}/{marks.BASE_LOCK}", "ab") as lock:
        # The workspace may only be out of sight, in another container.
        if not marks.try_lock(lock.fileno(), fcntl.LOCK_EX) or holds.running(base):
            raise _refusal(base, f"a command of {owner} is using it")
        base_contents.remove(base, base_contents.ALL)


def _owner(base: str) -> str | None:
    """The workspace whose output base it is, if it is one of this user's."""
    path = f"{base}/{workspace.WORKSPACE_MARK}"
    if not os.path.isfile(path) or os.stat(path).st_uid != os.geteuid():
        return None
    with open(path, "rb") as file:
        owner = os.fsdecode(file.read(1 << 12))
    return owner if owner.startswith("/") and "\n" not in owner and "\0" not in owner else None


def _is_bazels(base: str) -> bool:
    return os.path.exists(f"{base}/{_OF_BAZEL[0]}") or os.path.islink(f"{base}/{_OF_BAZEL[1]}")


def _tell_collector(base: str) -> None:
    """A link among the usual ones shows `cache gc` what runs there. It may remove the link, and no more."""
    folder, name = os.path.split(workspace.usual_output_base(base))
    # A usual name has one hyphen, so no workspace can take this link for its output base.
    link = f"{folder}/named-{name}"
    if not os.path.islink(link):
        os.makedirs(folder, exist_ok=True)
        try:  # noqa: SIM105
            os.symlink(base, link)
        except FileExistsError:
            pass


def _refusal(base: str, reason: str) -> StartupError:
    hint = "give --output_base a folder that is new or empty, before the command"
    return StartupError(f"{base} cannot be the output base: {reason}", hint=hint)
