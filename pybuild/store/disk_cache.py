"""Results of actions in a folder that any number of builds, workspaces and users share."""

import base64
import threading
from collections.abc import Callable, Collection, Iterable

from pybuild.store import cache_entry
from pybuild.store.cache_folder import CacheFolder, Usage
from pybuild.store.content import ActionResult, Blob
from pybuild.store.materialize import (
    WrongContent,
    blobs_in,
    materialize,
    read_chunks,
    remove_link_above,
    verified,
)

# Outputs up to this size are kept inside their result, which then costs one file instead of several.
_INLINE_SIZE = 16 << 10
_NOTES_KEPT = 8


class DiskCache:
    """Thread-safe. Keys are SHA-256 in hex. Trouble with the folder costs one warning a build."""

    def __init__(self, root: str, max_size: int, warn: Callable[[str], None]) -> None:
        self.root = root
        self.max_size = max_size
        self._folder = CacheFolder(root)
        self._warn = warn
        self._warned = False
        self._writable = True
        self._lock = threading.Lock()

    def restore(self, key: str, exec_root: str | None, declared: Collection[str]) -> ActionResult | None:
        """The result under `key`, if there is a sound one. Its outputs are written to `exec_root`, if any."""
        path = self._folder.path(key, "result")
        try:
            record = self._folder.read(path)
            if record is None:
                return None
            result, inline = cache_entry.decode_result(key, record)
            if not all(output in declared for output in result.outputs):
                raise WrongContent(key)
            if exec_root:
                self._write_outputs(result, inline, exec_root)
            return result
        except WrongContent:
            self._folder.discard(path)
        except OSError as error:
            self._warn_once("restore from", error)
        return None

    def store(self, key: str, result: ActionResult, exec_root: str) -> None:
        """Copies the outputs from `exec_root`; does nothing if they are no longer what the result says."""
        files = {
            blob: f"{exec_root}/{output}{suffix}"
            for output, content in result.outputs.items()
            for suffix, blob in blobs_in(content)
        }
        if not self._writable or sum(blob.size for blob in files) > self.max_size:
            return
        inline = {}
        try:
            for blob, origin in files.items():
                chunks = verified(blob, read_chunks(origin, blob.size))
                if blob.size <= _INLINE_SIZE:
                    inline[blob.sha256] = b"".join(chunks)
                elif not self._folder.touch(path := self._folder.path(blob.sha256, "blob")):
                    self._folder.write(path, blob.size, chunks)
            record = cache_entry.encode_result(key, result, inline)
            self._folder.write(self._folder.path(key, "result"), len(record), [record])
        except WrongContent:
            pass
        except OSError as error:
            self._stop_writing(error)

    def notes(self, key: str) -> list[bytes]:
        """What `add_note` was given, the latest first: what the last few runs of a command read."""
        try:
            return list(map(base64.b64decode, (self.read_record(key, "inputs") or b"").split()))
        except ValueError:
            return []

    def add_note(self, key: str, note: bytes) -> None:
        known = self.notes(key)
        if known[:1] != [note]:
            notes = [note, *(other for other in known if other != note)][:_NOTES_KEPT]
            self.write_record(key, "inputs", b" ".join(map(base64.b64encode, notes)))

    def read_record(self, key: str, kind: str) -> bytes | None:
        """What `write_record` was given, if it is still there and whole."""
        try:
            record = self._folder.read(self._folder.path(key, kind))
            return record and cache_entry.decode_data(key + kind, record)
        except (WrongContent, OSError):
            return None

    def write_record(self, key: str, kind: str, data: bytes) -> None:
        record = cache_entry.encode_data(key + kind, data)
        try:
            if self._writable:
                self._folder.write(self._folder.path(key, kind), len(record), [record])
        except OSError as error:
            self._stop_writing(error)

    def stats(self) -> Usage:
        """What the cache holds, by a scan. Raises OSError."""
        return self._folder.usage()

    def collect(self, max_size: int) -> Usage:
        """Removes the least recently used files beyond `max_size`, and returns them. Raises OSError."""
        return self._folder.evict(max_size, max_size)

    def finish(self) -> None:
        """Ends a build: keeps the size limit, and gives a folder that failed another chance."""
        try:
            self._folder.keep_under(self.max_size)
        except OSError as error:
            self._stop_writing(error)
        self._warned, self._writable = False, True

    def _write_outputs(self, result: ActionResult, inline: dict[str, bytes], exec_root: str) -> None:
        def read(blob: Blob) -> Iterable[bytes]:
            if blob.sha256 in inline:
                return [inline[blob.sha256]]
            self._folder.touch(path := self._folder.path(blob.sha256, "blob"))
            return read_chunks(path, blob.size)

        try:
            for output, content in result.outputs.items():
                remove_link_above(exec_root, output)
                materialize(f"{exec_root}/{output}", content, read)
        except WrongContent:
            # `store` keeps the blobs that it finds, so every damaged one must go now, not just the first.
            for content in result.outputs.values():
                for _, blob in blobs_in(content):
                    self._discard_if_damaged(blob)
            raise

    def _discard_if_damaged(self, blob: Blob) -> None:
        path = self._folder.path(blob.sha256, "blob")
        try:
            for _ in verified(blob, read_chunks(path, blob.size)):
                pass
        except WrongContent:
            self._folder.discard(path)

    def _stop_writing(self, error: OSError) -> None:
        self._writable = False
        self._warn_once("write to", error)

    def _warn_once(self, doing: str, error: OSError) -> None:
        with self._lock:
            warned, self._warned = self._warned, True
        if not warned:
            self._warn(f"cannot {doing} the disk cache {self.root}: {error.strerror}")
