"""Results as the protocol's ActionResult, and the checks that one from a server must pass."""

from google.protobuf.message import DecodeError

from pybuild.remote.action import duration
from pybuild.remote.blobs import Blobs, Source, digest_of
from pybuild.remote.errors import Refused
from pybuild.remote.merkle import decode_tree, encode_tree
from pybuild.remote.messages import Message, reapi
from pybuild.remote.transport import Digest
from pybuild.spawn import Spawn, SpawnResult
from pybuild.store.content import ActionResult, Blob, Content, Link, Tree
from pybuild.store.materialize import blobs_in, is_well_formed

# For a log or the description of a folder, both of which are read into memory.
_LARGEST_READ = 256 << 20
_LONGEST_LOG = 4 << 20


def encode(result: ActionResult, exec_root: str) -> tuple[Message, dict[Digest, Source]]:
    """The message, and the blobs that the server must have before it is given the message."""
    message = reapi.ActionResult(execution_metadata={"virtual_execution_duration": duration(result.seconds)})
    sources: dict[Digest, Source] = {}

    def add(data: bytes) -> Message:
        sources[digest := Digest.of(data)] = data
        return digest.to_message()

    for path, content in sorted(result.outputs.items()):
        sources |= {digest_of(blob): f"{exec_root}/{path}{suffix}" for suffix, blob in blobs_in(content)}
        if isinstance(content, Blob):
            digest = digest_of(content).to_message()
            message.output_files.add(path=path, digest=digest, is_executable=content.executable)
        elif isinstance(content, Link):
            # A server of version 2.0 knows only the second.
            message.output_symlinks.add(path=path, target=content.target)
            message.output_file_symlinks.add(path=path, target=content.target)
        else:
            tree, folders = encode_tree(content)
            message.output_directories.add(path=path, tree_digest=add(tree))
            sources |= folders
    if result.log:
        message.MergeFrom(reapi.ActionResult(stdout_digest=add(result.log)))
    return message, sources


def decode(message: Message, spawn: Spawn, blobs: Blobs) -> SpawnResult:
    """Raises Refused if it is not a result of this spawn, and WrongContent if a part of it is gone."""
    trees = {folder.path: Digest.from_message(folder.tree_digest) for folder in message.output_directories}
    streams = [
        (message.stdout_raw, Digest.from_message(message.stdout_digest)),
        (message.stderr_raw, Digest.from_message(message.stderr_digest)),
    ]
    logs = [digest if digest.size and digest != Digest.of(raw) else raw for raw, digest in streams]
    needed = {*trees.values(), *(log for log in logs if isinstance(log, Digest))}
    if not all(is_well_formed(Blob(*digest, False)) and digest.size <= _LARGEST_READ for digest in needed):
        raise Refused("a digest in it is malformed or too large")
    found = blobs.read(needed)

    outputs: dict[str, Content] = {}
    for file in message.output_files:
        outputs[file.path] = Blob(*Digest.from_message(file.digest), file.is_executable)
    for link in (*message.output_file_symlinks, *message.output_directory_symlinks, *message.output_symlinks):
        outputs[link.path] = Link(link.target)
    try:
        outputs |= {path: decode_tree(found[digest]) for path, digest in trees.items()}
    except DecodeError:
        raise Refused("a folder in it is not a Tree message") from None

    log = b"".join(found[log] if isinstance(log, Digest) else log for log in logs)
    if len(log) > _LONGEST_LOG:
        log = log[: _LONGEST_LOG // 2] + b"\n[...]\n" + log[-_LONGEST_LOG // 2 :]
    return SpawnResult(
        message.exit_code, log, _declared(outputs, spawn), _seconds(message.execution_metadata)
    )


def _declared(outputs: dict[str, Content], spawn: Spawn) -> dict[str, Content]:
    kinds: dict[str, type] = dict.fromkeys(spawn.output_files, Blob)
    kinds |= dict.fromkeys(spawn.output_links, Link) | dict.fromkeys(spawn.output_dirs, Tree)
    for path, content in outputs.items():
        if path not in kinds:
            raise Refused(f"it names the output {path!r}, which the action did not declare")
        if not is_well_formed(content):
            raise Refused(f"its output {path!r} is malformed or reaches outside its own path")
    # As in the sandbox, an output of the wrong kind is one that the action did not make.
    return {path: content for path, content in outputs.items() if isinstance(content, kinds[path])}


def _seconds(metadata: Message) -> float:
    def value(time: Message) -> float:
        return float(time.seconds + time.nanos / 1e9)

    measured = value(metadata.execution_completed_timestamp) - value(metadata.execution_start_timestamp)
    return max(value(metadata.virtual_execution_duration) or measured, 0.0)
