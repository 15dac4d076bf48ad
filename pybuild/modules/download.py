"""Gets files by URL, and keeps those with a checksum."""

import base64
import hashlib
import http.client
import os
import tempfile
import urllib.error
import urllib.request
from typing import IO

from pybuild.errors import UserError
from pybuild.modules.declarations import Progress
from pybuild.modules.recipe import Download

_TIMEOUT_SECONDS = 30
_CHUNK = 1 << 18


class NotFound(UserError):
    """The server answered that it has no such file."""


def copy_url(url: str, sink: IO[bytes], name: str, progress: Progress | None = None) -> None:
    if not url.startswith(("https://", "http://", "file://")):
        raise UserError(f"{url}: only https, http and file URLs are supported")
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            done, total = 0, int(response.headers.get("Content-Length") or 0)
            while chunk := response.read(_CHUNK):
                done += sink.write(chunk)
                if progress:
                    progress(name, done, total)
    except urllib.error.HTTPError as error:
        raise (NotFound if error.code == 404 else UserError)(f"{url}: {error}") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise UserError(f"{url}: {getattr(error, 'reason', error)}") from None
    if done < total:
        raise UserError(f"{url}: the download ended after {done} of {total} bytes")


def obtain(download: Download, folder: str, name: str, progress: Progress) -> str:
    """The path of a verified copy in `folder`, from the first URL that gives one."""
    algorithm = download.checksum.partition("-")[0] or "sha256"
    kept = os.path.join(folder, download.checksum)
    if os.path.isfile(kept) and _checksum(kept, algorithm) == download.checksum:
        return kept
    os.makedirs(folder, exist_ok=True)
    failures = []
    for url in download.urls:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            partial = os.path.join(scratch, "partial")
            try:
                with open(partial, "wb") as sink:
                    copy_url(url, sink, name, progress)
            except UserError as error:
                failures.append(error.message)
                continue
            actual = _checksum(partial, algorithm)
            if download.checksum in ("", actual):
                os.replace(partial, os.path.join(folder, actual))
                return os.path.join(folder, actual)
            failures.append(f"{url}: the checksum is {_shown(actual)}, not {_shown(download.checksum)}")
    raise UserError("; ".join(failures))


def _checksum(path: str, algorithm: str) -> str:
    with open(path, "rb") as file:
        return f"{algorithm}-{hashlib.file_digest(file, algorithm).hexdigest()}"


def _shown(checksum: str) -> str:
    """Both of the forms that a module file can state."""
    algorithm, _, digits = checksum.partition("-")
    return f"{digits} ({algorithm}-{base64.b64encode(bytes.fromhex(digits)).decode()})"
