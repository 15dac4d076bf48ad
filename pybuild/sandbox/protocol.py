"""The messages between pool, worker and supervisor. They are plain data, as `marshal` requires."""

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

# SHA-256, size, executable.
File: TypeAlias = tuple[str, int, bool]
# A file, or the text of a link.
Entry: TypeAlias = File | str
# An entry and the path that holds it now.
Source: TypeAlias = tuple[Entry, str]
Output: TypeAlias = Entry | list[tuple[str, Entry]]

# What lies at a path of a work folder: a kind of layer.py, a detail, and the path that holds its content now.
# A link's detail is its text, and a generated file's is a `File` followed by its time. A source's is its time
# of modification, its size, whether it is a program, and 0 if workers may share one copy of it.
# A source that lies where its path says has no other.
WorkEntry: TypeAlias = tuple[str, Any, str]
# The entries that are new or differ, and the paths that are gone.
Difference: TypeAlias = tuple[dict[str, WorkEntry], list[str]]

# An operator as Bash prints it, such as `2>>` or `2>&`, its target, and that as it was written.
Redirection: TypeAlias = tuple[str, str, str]
# A program with its arguments, the same as they were written, and its redirections.
Call: TypeAlias = tuple[tuple[str, ...], str, list[Redirection]]
# The `set` commands that it starts with, and the pipelines that `&&` joins.
Script: TypeAlias = tuple[str, list[list[Call]]]

Isolation: TypeAlias = Literal["namespaces", "plain", "none"]


class Settings(TypedDict):
    """What holds for a worker's whole life."""

    isolation: Isolation
    # The worker's own folder. Empty without isolation.
    folder: str
    exec_root: str
    hidden: tuple[str, ...]
    # For a worker whose commands have a work folder: where the shared copies of the sources are.
    mirror: NotRequired[str]
    # Whether it does without inotify there, and so takes every file for read.
    is_unwatched: NotRequired[bool]


class Access(TypedDict):
    """What an action may reach besides its inputs."""

    # Name, path, relocatable.
    installations: list[tuple[str, str, bool]]
    devices: tuple[str, ...]
    network: bool
    # Of the host: real paths with the paths to show them at, and real paths to hide.
    mounts: tuple[tuple[str, str], ...]
    blocked: tuple[str, ...]
    # If there are any, it sees these files in place of the system folders.
    only_files: tuple[str, ...]
    # A sandbox that was made under another is out of date.
    stamp: tuple[int, ...]


class Command(TypedDict):
    argv: tuple[str, ...]
    # What `argv` gives to Bash, if that needs no shell.
    script: Script | None
    env: dict[str, str]
    cwd: str
    timeout: float | None
    # The time between SIGTERM and SIGKILL. With none, there is no SIGTERM.
    grace_seconds: float
    # Whether each chunk of its output is sent on at once, as bytes, ahead of the reply.
    streamed: bool
    # In place of `argv`: a persistent worker's key, its command, whether it speaks JSON, and the request.
    worker: tuple[str, tuple[str, ...], bool, bytes] | None


class WorkRequest(TypedDict):
    source_root: str
    # From those of this worker's last request.
    sources: Difference
    layers: Difference
    outputs: tuple[str, ...]
    # The output folder that takes the command's changes, if any.
    layer: str


class Request(TypedDict):
    work: WorkRequest | None
    command: Command
    access: Access
    # How the inputs differ from those of this worker's last request.
    added: dict[str, Source]
    removed: list[str]
    empty_dirs: tuple[str, ...]
    output_files: tuple[str, ...]
    output_dirs: tuple[str, ...]
    output_links: tuple[str, ...]
    # If the command fails, leave the tree as it is and exit.
    keep_failed: bool
    store_limit: int


class Ending(TypedDict):
    exit_code: int
    log: bytes
    seconds: float
    timed_out: bool
    response: NotRequired[bytes | None]
    # What `WorkTree.notice` gives.
    work_opened: NotRequired[list[str]]
    work_sources: NotRequired[dict[str, File | None]]


Reply: TypeAlias = (
    # With the outputs, and the inputs that the command opened if that is known.
    tuple[Literal["ran"], Ending, dict[str, Output], list[str] | None]
    | tuple[Literal["changed"], list[str]]
    # The worker exits after these: namespaces or watches are refused, the system failed it, or it has a bug.
    | tuple[Literal["refused", "unwatchable", "failed", "crashed"], str]
)
