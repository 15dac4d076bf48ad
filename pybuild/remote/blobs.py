"""Moves blobs to and from a server: batched, in parallel, each at most once, and checked both ways."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from typing import NamedTuple, TypeVar

from pybuild.remote.errors import Denied, Refused, Transient
from pybuild.remote.retrier import Retrier
from pybuild.remote.transport import Digest, Transport
from pybuild.store.content import Blob, Content, Link, Tree
from pybuild.store.materialize import (
    WrongContent,
    blobs_in,
    materialize,
    read_chunks,
    temporary_beside,
    verified,
)
from pybuild.store.removal import remove

# The bytes of a blob, or the path of a file that should hold them.
Source = bytes | str

_PARALLEL_TRANSFERS = 48
# What a blob's digest and framing add to a batch.
_BATCH_OVERHEAD = 100
# Sent after a denial, to learn whether the server takes anything at all.
_PROBE = b"pybuild\n"

T = TypeVar("T")
R = TypeVar("R")


class Unsent(NamedTuple):
    # The server lacks these, and their source no longer holds them.
    lost: set[Digest]
    # Each with its name and the server's words.
    refused: dict[Digest, str]


class Blobs:
    def __init__(self, transport: Transport, retrier: Retrier) -> None:
        self._transport = transport
        self._retrier = retrier
        # Two pools, so that uploads never hold up a download that the build is waiting for.
        self._readers = ThreadPoolExecutor(_PARALLEL_TRANSFERS, "remote-read")
        self.writers = ThreadPoolExecutor(_PARALLEL_TRANSFERS, "remote-write")
        self._lock = threading.Lock()
        self._present: set[Digest] = set()
        self._uploading: dict[Digest, threading.Event] = {}
        # The server failed to deliver these, so its word that it has them is worth nothing.
        self._damaged: set[Digest] = set()

    def upload(self, sources: Mapping[Digest, Source]) -> set[Digest]:
        """As `offer`, but it raises Refused for a blob that is refused, and returns the lost ones."""
        lost, refused = self.offer(sources)
        if refused:
            raise Refused(min(refused.values()))
        return lost

    def offer(self, sources: Mapping[Digest, Source]) -> Unsent:
        """Sees that the server has as many of these as it can and will take."""
        unsent = Unsent(set(), {})
        # Every server has the empty blob.
        wanted = [digest for digest in sources if digest.size]
        while wanted:
            done = threading.Event()
            with self._lock:
                wanted = [digest for digest in wanted if digest not in self._present]
                mine = [digest for digest in wanted if self._uploading.setdefault(digest, done) is done]
                others = {
                    digest: event for digest in wanted if (event := self._uploading[digest]) is not done
                }
            try:
                self._upload(mine, sources, unsent)
            finally:
                with self._lock:
                    for digest in mine:
                        del self._uploading[digest]
                done.set()
            for event in others.values():
                event.wait()
            wanted = list(others)
        return unsent

    def forget(self, digests: Iterable[Digest]) -> None:
        """Makes the next upload ask about these again, since they may have been evicted."""
        with self._lock:
            self._present.difference_update(digests)

    def read(self, digests: Collection[Digest]) -> dict[Digest, bytes]:
        """Raises WrongContent if the server lacks or has damaged any."""
        found = {}

        def keep(digest: Digest, chunks: Iterable[bytes]) -> None:
            found[digest] = b"".join(verified(Blob(*digest, False), chunks))

        if failed := self._fetch(digests, keep):
            raise WrongContent(min(failed).sha256)
        return found

    def download(self, outputs: dict[str, Content]) -> list[str]:
        """Writes each content to its absolute path, whole or not at all; returns the paths not written."""
        staged = {
            path: temporary_beside(path) for path, content in outputs.items() if isinstance(content, Tree)
        }
        files: dict[Digest, list[tuple[str, Blob]]] = {}

        def write(digest: Digest, chunks: Iterable[bytes]) -> None:
            (first, blob), *copies = files[digest]
            materialize(first, blob, lambda _: chunks)
            for path, blob in copies:
                materialize(path, blob, lambda _: read_chunks(first, digest.size))

        try:
            for path, content in outputs.items():
                if isinstance(content, Tree):
                    links = Tree(tuple(entry for entry in content.entries if isinstance(entry[1], Link)))
                    materialize(staged[path], links, lambda _: ())
                elif isinstance(content, Link):
                    materialize(path, content, lambda _: ())
                for suffix, blob in blobs_in(content):
                    files.setdefault(digest_of(blob), []).append((staged.get(path, path) + suffix, blob))
            failed = self._fetch(files, write)
            lost = [
                path
                for path, content in outputs.items()
                if any(digest_of(blob) in failed for _, blob in blobs_in(content))
            ]
            for path in staged.keys() - lost:
                remove(path)
                os.rename(staged[path], path)
            return lost
        finally:
            for folder in staged.values():
                with contextlib.suppress(OSError):
                    remove(folder)

    def close(self) -> None:
        self._readers.shutdown(wait=False)
        self.writers.shutdown(wait=False)

    def _upload(self, digests: list[Digest], sources: Mapping[Digest, Source], unsent: Unsent) -> None:
        if not digests:
            return
        call, transport = self._retrier.call, self._transport
        limits = call(transport.limits)
        queries = [digests[at : at + limits.query_blobs] for at in range(0, len(digests), limits.query_blobs)]
        missing = self._damaged.intersection(digests).union(
            *in_parallel(self.writers, lambda query: call(transport.find_missing, query), queries)
        )
        in_parallel(self.writers, lambda batch: self._send(batch, sources, unsent), self._batches(missing))
        with self._lock:
            arrived = set(digests) - unsent.lost - unsent.refused.keys()
            self._present |= arrived
            self._damaged -= missing & arrived

    def _send(self, batch: list[Digest], sources: Mapping[Digest, Source], unsent: Unsent) -> None:
        call, transport = self._retrier.call, self._transport
        small = {}
        try:
            for digest in batch:
                chunks = functools.partial(_checked_chunks, digest, sources[digest])
                try:
                    if self._is_large(digest):
                        call(transport.write_stream, digest, chunks)
                    else:
                        small[digest] = b"".join(chunks())
                except WrongContent:
                    unsent.lost.add(digest)
            if small:
                call(transport.write_batch, small)
        except (Refused, Denied) as error:
            if isinstance(error, Denied):
                call(transport.write_batch, {Digest.of(_PROBE): _PROBE})
            if len(batch) > 1:
                # In halves, down to the ones that it objects to.
                self._send(batch[: len(batch) // 2], sources, unsent)
                self._send(batch[len(batch) // 2 :], sources, unsent)
                return
            source = sources[batch[0]]
            name = source if isinstance(source, str) else f"a blob of {len(source)} bytes"
            unsent.refused[batch[0]] = f"{name}: {error.answer if isinstance(error, Denied) else error}"

    def _fetch(
        self, digests: Collection[Digest], take: Callable[[Digest, Iterable[bytes]], None]
    ) -> set[Digest]:
        """Hands each blob's bytes to `take`, which checks them; returns the blobs that failed."""
        failed: set[Digest] = set()

        def fetch(batch: list[Digest]) -> None:
            small = [digest for digest in batch if digest.size and not self._is_large(digest)]
            found = {}
            with contextlib.suppress(Refused):
                found = self._retrier.call(self._transport.read_batch, small) if small else {}
            for digest in batch:
                try:
                    take(digest, self._stream(digest) if self._is_large(digest) else [found.get(digest, b"")])
                except WrongContent:
                    failed.add(digest)

        in_parallel(self._readers, fetch, self._batches(digests))
        with self._lock:
            self._damaged |= failed
            self._present -= failed
        return failed

    def _stream(self, digest: Digest) -> Iterator[bytes]:
        offset = failures = 0
        while offset < digest.size:
            self._retrier.check()
            try:
                for chunk in self._transport.read_stream(digest, offset):
                    offset += len(chunk)
                    failures = 0 if chunk else failures
                    yield chunk
                return
            except Transient as error:
                failures += 1
                self._retrier.back_off(error, failures)

    def _is_large(self, digest: Digest) -> bool:
        return digest.size > 0 and digest.size + _BATCH_OVERHEAD > self._transport.limits().batch_bytes

    def _batches(self, digests: Collection[Digest]) -> list[list[Digest]]:
        """A large blob is a batch of its own."""
        if not digests:
            return []
        limits = self._retrier.call(self._transport.limits)
        batches: list[list[Digest]] = []
        room = 0
        for digest in digests:
            if digest.size + _BATCH_OVERHEAD > room or len(batches[-1]) == limits.batch_blobs:
                batches.append([])
                room = limits.batch_bytes
            batches[-1].append(digest)
            room -= digest.size + _BATCH_OVERHEAD
        return batches


def digest_of(blob: Blob) -> Digest:
    return Digest(blob.sha256, blob.size)


def in_parallel(pool: ThreadPoolExecutor, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """The results in any order. The first failure drops the items that have not started."""
    if len(items) <= 1:
        return [function(item) for item in items]
    futures = [pool.submit(function, item) for item in items]
    try:
        return [future.result() for future in as_completed(futures)]
    finally:
        # A download that is still running must not write a file after its caller has moved on.
        wait([future for future in futures if not future.cancel()])


def _checked_chunks(digest: Digest, source: Source) -> Iterator[bytes]:
    """Holds the last chunk back until all is checked, for an HTTP cache keeps whatever arrives whole."""
    size = 1 << 20
    if isinstance(source, bytes):
        yield from (source[at : at + size] for at in range(0, len(source), size))
        return
    held = b""
    try:
        for chunk in verified(Blob(*digest, False), read_chunks(source, digest.size)):
            if held:
                yield held
            held = chunk
    except OSError as error:
        raise WrongContent(source) from error
    yield held
