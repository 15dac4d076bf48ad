"""Finds the workspace and the folders that pybuild keeps for it. The thin client imports this."""

import os
import zlib

ROOT_MARKERS = ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel", "REPO.bazel")
# In the workspace, and in the user's home.
RC_NAMES = (".pybuildrc", ".bazelrc")
SYSTEM_RC = "/etc/bazel.bazelrc"
# The client sets these for the rest of pybuild: the output base that a startup option has chosen, and the
# options that choose rc files, one to a line.
BASE_VARIABLE = "_PYBUILD_OUTPUT_BASE"
CHOICE_VARIABLE = "_PYBUILD_RC_CHOICE"
# In an output base: the path of its workspace.
WORKSPACE_MARK = "workspace"
_LONGEST_USUAL_NAME = 41


class StartupError(Exception):
    """A mistake in an rc file or a startup option. The thin client cannot afford to import `UserError`."""

    def __init__(self, message: str, path: str = "", number: int = 0, hint: str | None = None) -> None:
        super().__init__(message)
        self.message, self.path, self.number, self.hint = message, path, number, hint


def find_workspace(folder: str) -> str | None:
    while not any(os.path.isfile(os.path.join(folder, name)) for name in ROOT_MARKERS):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def cache_dir() -> str:
    """Holds the toolchains, the default disk cache, and each workspace's output base."""
    named = named_cache_dir()
    if os.geteuid() == 0 and _is_a_users(named):
        import pwd

        return os.path.realpath(f"{pwd.getpwuid(0).pw_dir}/.cache/pybuild")
    return named


def named_cache_dir() -> str:
    """The one that the environment names."""
    return os.path.realpath(
        os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "pybuild")
    )


def _is_a_users(cache: str) -> bool:
    """As under `sudo -E`. What root left there would be in the user's way, and its sandbox cannot enter.

    A container's volume belongs to some user of the host too, but is meant for root.
    """
    folder = bases = f"{cache}/workspaces"
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    if not (owner := os.stat(folder).st_uid):
        return False
    import pwd

    if folder == bases or os.environ.get("SUDO_UID") == str(owner):
        return True
    try:
        return cache.startswith(os.path.realpath(pwd.getpwuid(owner).pw_dir) + "/")
    except KeyError:
        return False


def output_base(workspace: str) -> str:
    return os.environ.get(BASE_VARIABLE) or usual_output_base(workspace)


def usual_output_base(workspace: str) -> str:
    # Two checksums that are built in, since importing hashlib would slow every command.
    path = os.fsencode(workspace)
    name = "".join(c for c in os.path.basename(workspace) if c.isascii() and c.isalnum())[:24]
    return f"{cache_dir()}/workspaces/{name}-{zlib.crc32(path):08x}{zlib.crc32(path[::-1]):08x}"


def home_of_workers(output_base: str) -> str:
    """Where it is the same, the paths of work folders have one length. They leave room for a usual name."""
    folder, name = os.path.split(output_base)
    return output_base if len(os.fsencode(name)) > _LONGEST_USUAL_NAME else folder
