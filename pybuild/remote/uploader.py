"""Uploads results in the background. Those that queue up meanwhile share their requests."""

import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from pybuild.remote.blobs import Blobs, Source, in_parallel
from pybuild.remote.errors import Denied, Refused, RemoteUnavailable
from pybuild.remote.messages import Message
from pybuild.remote.retrier import Retrier
from pybuild.remote.transport import Digest, Transport

_LARGEST_GROUP = 256
_REFUSALS_NAMED = 10


class Entry(NamedTuple):
    action: Digest
    result: Message
    # Whether it takes the place of one that the server has.
    replace: bool


class Upload(NamedTuple):
    # What a warning calls it.
    name: str
    entries: list[Entry]
    blobs: dict[Digest, Source]


class Uploader:
    def __init__(
        self,
        blobs: Blobs,
        transport: Transport,
        retrier: Retrier,
        warn: Callable[[str], None],
        on_failure: Callable[[str], None],
    ) -> None:
        self._blobs = blobs
        self._transport = transport
        self._retrier = retrier
        self._warn = warn
        self._on_failure = on_failure
        self._queue: list[Callable[[], Upload | None]] = []
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "remote-upload")
        self._stopped = False
        self._took_a_result = False
        self._refusals = 0

    def add(self, prepare: Callable[[], Upload | None]) -> None:
        """Even `prepare` runs in the background."""
        with self._lock:
            if not self._stopped:
                self._queue.append(prepare)
                self._thread.submit(self._send_queued)

    def stop(self) -> None:
        """Drops what is queued, and all that comes later."""
        with self._lock:
            self._stopped = True
            self._queue.clear()

    def wait(self) -> None:
        """Ends when all is sent, or at the first request that stalls or runs out of retries."""
        self._thread.shutdown()
        if self._refusals > _REFUSALS_NAMED:
            self._warn(f"refused {self._refusals - _REFUSALS_NAMED} more results")

    def _send_queued(self) -> None:
        with self._lock:
            group, self._queue = self._queue[:_LARGEST_GROUP], self._queue[_LARGEST_GROUP:]
        try:
            uploads = in_parallel(self._blobs.writers, self._prepare, group)
            self._send([upload for upload in uploads if upload and upload.entries])
        except Exception as error:
            # Nobody reads this thread's result, so even a fault of our own must be told here.
            self.stop()
            self._on_failure(str(error) if isinstance(error, RemoteUnavailable) else repr(error))

    def _prepare(self, prepare: Callable[[], Upload | None]) -> Upload | None:
        if upload := prepare():
            return upload._replace(
                entries=[e for e in upload.entries if e.replace or not self._has(e.action)]
            )
        return None

    def _has(self, action: Digest) -> bool:
        with contextlib.suppress(Refused):
            result = self._retrier.call(self._transport.get_result, action)
            return result is not None and not result.exit_code
        return False

    def _send(self, uploads: list[Upload]) -> None:
        lost, refused = self._blobs.offer({d: blob for each in uploads for d, blob in each.blobs.items()})
        whole = []
        for upload in uploads:
            if reasons := [refused[digest] for digest in upload.blobs if digest in refused]:
                self._note_refusal(upload, reasons[0])
            elif lost.isdisjoint(upload.blobs):
                whole.append(upload)
        # A result goes last, and only if all of its blobs arrived as they were.
        in_parallel(self._blobs.writers, self._put, whole)

    def _put(self, upload: Upload) -> None:
        try:
            for entry in upload.entries:
                self._retrier.call(self._transport.put_result, entry.action, entry.result)
                self._took_a_result = True
        except Refused as error:
            self._note_refusal(upload, str(error))
        except Denied as error:
            if not self._took_a_result:
                raise
            self._note_refusal(upload, error.answer)

    def _note_refusal(self, upload: Upload, reason: str) -> None:
        with self._lock:
            self._refusals += 1
            named = self._refusals <= _REFUSALS_NAMED
        if named:
            self._warn(f"refused the result of {upload.name}: {reason}")
