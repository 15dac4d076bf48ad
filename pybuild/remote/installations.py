"""Toolchains as input folders: hashed once on a machine, uploaded once to a server."""

import contextlib
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

from pybuild.remote.blobs import Blobs, Source, digest_of
from pybuild.remote.errors import Refused
from pybuild.remote.merkle import Node, encode_folders
from pybuild.remote.transport import Digest
from pybuild.store import seal
from pybuild.store.buckets import Bucket
from pybuild.store.content import Blob, Link, blob_of_bytes, blob_of_file
from pybuild.store.installation import Installation
from pybuild.store.materialize import write_whole
from pybuild.store.removal import remove


def _folder(installation: Installation) -> str:
    return installation.remote_copy or installation.path


class Installations:
    def __init__(self, state_dir: str) -> None:
        self._memos = Bucket.REMOTE_TREES.under(state_dir)
        self._roots: dict[str, Digest] = {}
        self._uploaded: set[str] = set()
        self._hashing = threading.Lock()
        self._uploading = threading.Lock()

    def node(self, installation: Installation) -> Node:
        """What stands at `external/<name>` in an input tree."""
        if not installation.relocatable:
            # It cannot travel, but results made with it can.
            return blob_of_bytes(installation.identity.encode())
        with self._hashing:
            if installation.identity not in self._roots:
                self._roots[installation.identity] = self._root(installation)
            return self._roots[installation.identity]

    def upload(self, installation: Installation, blobs: Blobs, again: bool) -> None:
        """Sees that the server has all of it. `again` doubts what the server said earlier."""
        if not installation.relocatable:
            raise Refused(f"@{installation.name} is installed on this machine only")
        if installation.identity in self._uploaded and not again:
            return
        with self._uploading:
            if installation.identity in self._uploaded and not again:
                return
            entries = self._entries(installation)
            sources: dict[Digest, Source] = dict(encode_folders(entries)[1])
            for path, entry in entries:
                if isinstance(entry, Blob):
                    sources[digest_of(entry)] = f"{_folder(installation)}/{path}"
            if again:
                blobs.forget(sources)
            if lost := blobs.upload(sources):
                seal.verify(_folder(installation))
                remove(self._memo(installation))
                raise Refused(f"{sources[min(lost)]!s} has changed since @{installation.name} was installed")
            self._uploaded.add(installation.identity)

    def _memo(self, installation: Installation) -> str:
        """A file of two JSON lines: the root's digest, which is all that a lookup needs, then the entries."""
        return f"{self._memos}/{installation.identity}-2"

    def _root(self, installation: Installation) -> Digest:
        with contextlib.suppress(OSError, ValueError, TypeError), open(self._memo(installation)) as memo:
            return Digest(*json.loads(memo.readline()))
        return encode_folders(self._hash(installation))[0]

    def _entries(self, installation: Installation) -> list[tuple[str, Blob | Link]]:
        with contextlib.suppress(OSError, ValueError, TypeError), open(self._memo(installation)) as memo:
            _, rows = map(json.loads, memo)
            return [(path, Link(*entry) if len(entry) == 1 else Blob(*entry)) for path, entry in rows]
        return self._hash(installation)

    def _hash(self, installation: Installation) -> list[tuple[str, Blob | Link]]:
        top = os.path.realpath(_folder(installation))
        paths = [
            path
            for folder, folders, files in os.walk(top)
            for path in (f"{folder}/{name}" for name in folders + files)
            if os.path.islink(path) or os.path.isfile(path)
        ]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            contents = pool.map(
                lambda p: Link(os.readlink(p)) if os.path.islink(p) else blob_of_file(p), paths
            )
            entries = [(path[len(top) + 1 :], content) for path, content in zip(paths, contents, strict=True)]
        seal.verify(_folder(installation))
        memo = f"{json.dumps(encode_folders(entries)[0])}\n{json.dumps(entries)}\n".encode()
        # The memo only saves time, so a folder that cannot be written is no error.
        with contextlib.suppress(OSError):
            write_whole(self._memo(installation), memo)
        return entries
