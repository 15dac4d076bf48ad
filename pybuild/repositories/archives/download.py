"""The one client for downloads. It tries again, finds logins, and keeps files that have a checksum."""

import base64
import contextlib
import hashlib
import os
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import IO, TypeVar
from urllib.parse import unquote

from pybuild.errors import UserError
from pybuild.network import web
from pybuild.network.credential_helper import CredentialHelpers
from pybuild.network.options import HelperOptions
from pybuild.repositories.archives.logins import without_logins
from pybuild.repositories.archives.recipe import Download
from pybuild.starlark.strings import to_bytes

# Told of the bytes so far, and the bytes in all (0 if unknown).
OnBytes = Callable[[int, int], None]
_T = TypeVar("_T")

_ATTEMPTS = 5
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 60
_AT_ONCE = 8


class Downloader:
    """Any thread may use it."""

    def __init__(
        self,
        allowed: bool = True,
        distdirs: tuple[str, ...] = (),
        interrupted: threading.Event | None = None,
        helpers: HelperOptions | None = None,
    ) -> None:
        self.is_allowed = allowed
        self._distdirs = distdirs
        self._helpers = CredentialHelpers(helpers or HelperOptions())
        self._interrupted = interrupted or threading.Event()
        self._closed = False
        self._threads = ThreadPoolExecutor(_AT_ONCE)

    def check_allowed(self, what: str) -> None:
        """For whatever else is about to use the network."""
        if not self.is_allowed:
            raise UserError(
                f"{without_logins(what)} is not in the cache, and --repository_disable_download forbids "
                "downloads"
            )

    def check_wanted(self) -> None:
        """Raises KeyboardInterrupt once the command has ended or been interrupted."""
        if self._closed or self._interrupted.is_set():
            raise KeyboardInterrupt

    def in_background(self, work: Callable[[], _T]) -> Future[_T]:
        return self._threads.submit(work)

    def result(self, future: Future[_T]) -> _T:
        """Waits for work in the background, but not past an interruption."""
        while not wait([future], timeout=0.05).done:
            self.check_wanted()
        return future.result()

    def close(self) -> None:
        """What is in the background stops at its next step, and leaves nothing."""
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)

    def copy(
        self,
        url: str,
        sink: IO[bytes],
        on_bytes: OnBytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Fills `sink`, which starts again at each attempt. A login never follows a redirect elsewhere."""
        shown = without_logins(url)
        if not url.startswith(("https://", "http://", "file://")):
            raise UserError(f"{shown}: only https, http and file URLs are supported")
        if not url.startswith("file://"):
            self.check_allowed(url)
        for attempt in range(_ATTEMPTS):
            self.check_wanted()
            sink.seek(0)
            sink.truncate()
            try:
                for chunk, total in web.chunks(url, headers or {}, self._helpers):
                    self.check_wanted()
                    sink.write(chunk)
                    if on_bytes:
                        on_bytes(sink.tell(), total)
                return
            except UserError as error:
                raise type(error)(
                    f"{shown}: {error.message}", error.location, error.hint, error.exit_code
                ) from None
            except web.Passing as failure:
                if attempt == _ATTEMPTS - 1:
                    raise UserError(f"{shown}: {failure}, in {_ATTEMPTS} attempts") from None
                self._wait(min(failure.pause, _LONGEST_PAUSE_SECONDS) or _FIRST_PAUSE_SECONDS * 2**attempt)

    def obtain(self, download: Download, folder: str, on_bytes: OnBytes | None = None) -> str:
        """The path of a verified copy in `folder`, from the first place that gives one."""
        kept = os.path.join(folder, download.checksum)
        # An empty file, which says that the copy was once downloaded under this id.
        named = f"{download.checksum} {without_logins(download.canonical_id)}"
        proof = Path(folder, f"id-{hashlib.sha256(to_bytes(named)).hexdigest()}")
        may_do = os.path.isfile(kept) and (not download.canonical_id or proof.exists())
        if not (may_do and checksum(kept, download.checksum.partition("-")[0]) == download.checksum):
            kept = self._download(download, folder, on_bytes)
        if download.canonical_id:
            with contextlib.suppress(OSError):
                proof.touch()
        return kept

    def _download(self, download: Download, folder: str, on_bytes: OnBytes | None) -> str:
        names = dict.fromkeys(unquote(url.rpartition("/")[2]) for url in download.urls)
        nearby = (Path(distdir, name).absolute() for distdir in self._distdirs for name in names)
        copies = [path.as_uri() for path in nearby if download.checksum and os.path.isfile(path)]
        os.makedirs(folder, exist_ok=True)
        failures = []
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            partial = os.path.join(scratch, "partial")
            for url in (*copies, *download.urls):
                try:
                    with open(partial, "wb") as sink:
                        self.copy(url, sink, on_bytes, download.headers.get(url))
                except UserError as error:
                    failures.append(error.message)
                    continue
                actual = checksum(partial, download.checksum.partition("-")[0] or "sha256")
                if download.checksum in ("", actual):
                    os.replace(partial, kept := os.path.join(folder, actual))
                    return kept
                mismatch = f"the checksum is {_shown(actual)}, not {_shown(download.checksum)}"
                failures.append(f"{without_logins(url)}: {mismatch}")
        raise UserError("; ".join(failures))

    def _wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._interrupted.wait(0.05)
            self.check_wanted()


def checksum(path: str, algorithm: str) -> str:
    with open(path, "rb") as file:
        return f"{algorithm}-{hashlib.file_digest(file, algorithm).hexdigest()}"


def integrity(checksum: str) -> str:
    algorithm, _, digits = checksum.partition("-")
    return f"{algorithm}-{base64.b64encode(bytes.fromhex(digits)).decode()}"


def _shown(checksum: str) -> str:
    """Both of the forms that a module file can state."""
    return f"{checksum.partition('-')[2]} ({integrity(checksum)})"
