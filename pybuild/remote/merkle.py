"""Folders as the protocol's Directory and Tree messages, in canonical form."""

import functools
from collections.abc import Iterable

from pybuild.remote.errors import Refused
from pybuild.remote.messages import reapi
from pybuild.remote.transport import Digest
from pybuild.store.content import Blob, Link, Tree

# A Digest stands for a folder that is already encoded.
Node = Blob | Link | Digest
EMPTY_FOLDER = Digest.of(b"")

# A few messages that name one another twice can describe more files than any disk holds.
_MOST_ENTRIES = 2_000_000


def encode_folders(entries: Iterable[tuple[str, Node]]) -> tuple[Digest, dict[Digest, bytes]]:
    """The root's digest, and the Directory message of every folder, children first."""
    folders: dict[str, dict[str, Node]] = {"": {}}
    for path, node in entries:
        folder, _, name = path.rpartition("/")
        above = folder
        while above not in folders:
            folders[above] = {}
            above = above.rpartition("/")[0]
        folders[folder][name] = node
    messages = {}
    for folder in sorted(folders, reverse=True):
        # Python orders strings by code point, as the protocol does.
        digest, data = _directory(tuple(sorted(folders[folder].items())))
        messages[digest] = data
        if folder:
            parent, _, name = folder.rpartition("/")
            folders[parent][name] = digest
    return digest, messages


def encode_tree(tree: Tree) -> tuple[bytes, dict[Digest, bytes]]:
    """The Tree message, and the folders below its root, which buildbox-casd also wants as blobs."""
    root, folders = encode_folders(tree.entries)
    message = reapi.Tree(root=folders.pop(root), children=reversed(folders.values()))
    # Servers want the root even when it is empty, which protobuf leaves out of a `bytes` field.
    return message.SerializeToString() or b"\x0a\x00", folders


def decode_tree(data: bytes) -> Tree:
    """Raises Refused or DecodeError. The names in it are still to be checked."""
    message = reapi.Tree.FromString(data)
    children = {EMPTY_FOLDER: b""} | {Digest.of(child): child for child in message.children}
    entries: list[tuple[str, Blob | Link]] = []
    pending, visited = [("", message.root)], 0
    while pending:
        prefix, encoded = pending.pop()
        folder = reapi.Directory.FromString(encoded)
        for file in folder.files:
            entries.append((prefix + file.name, Blob(*Digest.from_message(file.digest), file.is_executable)))
        entries += ((prefix + link.name, Link(link.target)) for link in folder.symlinks)
        for child in folder.directories:
            if (digest := Digest.from_message(child.digest)) not in children:
                raise Refused(f"its folder {prefix + child.name!r} is not described")
            pending.append((f"{prefix}{child.name}/", children[digest]))
        visited += 1
        if visited + len(entries) > _MOST_ENTRIES:
            raise Refused(f"a folder in it has over {_MOST_ENTRIES} entries")
    return Tree(tuple(sorted(entries, key=lambda entry: entry[0])))


# Most actions share their folders of headers and tools with many others.
@functools.lru_cache(1024)
def _directory(entries: tuple[tuple[str, Node], ...]) -> tuple[Digest, bytes]:
    message = reapi.Directory()
    for name, node in entries:
        if isinstance(node, Blob):
            digest = {"hash": node.sha256, "size_bytes": node.size}
            message.files.add(name=name, digest=digest, is_executable=node.executable)
        elif isinstance(node, Link):
            message.symlinks.add(name=name, target=node.target)
        else:
            message.directories.add(name=name, digest=node.to_message())
    data = message.SerializeToString()
    return Digest.of(data), data
