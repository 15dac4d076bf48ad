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
    return os.path.realpath(
        os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "pybuild")
    )


def output_base(workspace: str) -> str:
    # Two checksums that are built in, since importing hashlib would slow every command.
    path = os.fsencode(workspace)
    name = "".join(c for c in os.path.basename(workspace) if c.isascii() and c.isalnum())[:24]
    return f"{cache_dir()}/workspaces/{name}-{zlib.crc32(path):08x}{zlib.crc32(path[::-1]):08x}"
