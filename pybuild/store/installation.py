"""A folder of tools that is known by one digest rather than file by file."""

from typing import NamedTuple

# Where a sandbox of namespaces shows each relocatable installation, under its name.
SANDBOX_FOLDER = "/pybuild/installations"


class Installation(NamedTuple):
    """An action that reads any file of it sees all of it, read-only, at `external/<name>`."""

    name: str
    # SHA-256. It stands for the whole folder in action keys, so it never depends on `path`.
    identity: str
    path: str
    # A pinned toolchain works from any folder; a system one only from its own.
    relocatable: bool
    # Some programs have their own folder written into them. These copies of `path` name the folder that
    # a sandbox of namespaces shows, and the one that a remote executor does. Otherwise they are "".
    sandbox_copy: str = ""
    remote_copy: str = ""
    # It was built for some system's libraries and headers, and does not bring them along.
    needs_host: bool = False

    @property
    def folders(self) -> list[str]:
        return [folder for folder in (self.path, self.sandbox_copy, self.remote_copy) if folder]
