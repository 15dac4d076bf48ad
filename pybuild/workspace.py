"""Finds the workspace and the folders that pybuild keeps for it. The thin client imports this."""

import os
import zlib

ROOT_MARKERS = ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel", "REPO.bazel")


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
    # Two checksums that are built in, since importing hashlib would slow every command.
    path = os.fsencode(workspace)
    name = "".join(c for c in os.path.basename(workspace) if c.isascii() and c.isalnum())[:24]
    return f"{cache_dir()}/workspaces/{name}-{zlib.crc32(path):08x}{zlib.crc32(path[::-1]):08x}"
