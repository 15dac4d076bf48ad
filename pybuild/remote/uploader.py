"""Uploads local results in the background. Those that queue up meanwhile share their requests."""

import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from pybuild.remote.blobs import Blobs, Source, in_parallel
from pybuild.remote.errors import Refused, RemoteUnavailable
from pybuild.remote.messages import Message
from pybuild.remote.retrier import Retrier
from pybuild.remote.transport import Digest, Transport

_LARGEST_GROUP = 256


class Upload(NamedTuple):
    action: Digest
    result: Message
    blobs: dict[Digest, Source]
    replace: bool


class Uploader:
    def __init__(
        self, blobs: Blobs, transport: Transport, retrier: Retrier, warn: Callable[[str], None]
    ) -> None:
        self._blobs = blobs
        self._transport = transport
        self._retrier = retrier
        self._warn = warn
        self._queue: list[Callable[[], Upload | None]] = []
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "remote-upload")
        self._stopped = False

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

    def _send_queued(self) -> None:
        with self._lock:
            group, self._queue = self._queue[:_LARGEST_GROUP], self._queue[_LARGEST_GROUP:]
        try:
            uploads = [upload for prepare in group if (upload := prepare())]
            doubtful = [upload.action for upload in uploads if not upload.replace]
            known = dict(in_parallel(self._blobs.writers, lambda key: (key, self._has(key)), doubtful))
            self._send([upload for upload in uploads if not known.get(upload.action)])
        except Exception as error:
            # Nobody reads this thread's result, so even a fault of our own must be told here.
            self.stop()
            reason = error if isinstance(error, RemoteUnavailable) else repr(error)
            self._warn(f"takes no more uploads in this build: {reason}")

    def _has(self, action: Digest) -> bool:
        with contextlib.suppress(Refused):
            result = self._retrier.call(self._transport.get_result, action)
            return result is not None and not result.exit_code
        return False

    def _put(self, upload: Upload) -> None:
        self._retrier.call(self._transport.put_result, upload.action, upload.result)

    def _send(self, uploads: list[Upload]) -> None:
        try:
            lost = self._blobs.upload(
                {digest: blob for each in uploads for digest, blob in each.blobs.items()}
            )
            # A result goes last, and only if all of its blobs arrived as they were.
            whole = [upload for upload in uploads if lost.isdisjoint(upload.blobs)]
            in_parallel(self._blobs.writers, self._put, whole)
        except Refused as error:
            if len(uploads) == 1:
                self._warn(f"refused an upload: {error}")
                return
            for upload in uploads:
                self._send([upload])
