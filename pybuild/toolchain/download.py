"""Fetches one conda package and checks it against its pin."""

import hashlib
import os
import time
from collections.abc import Callable
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import urlopen

import rattler

from pybuild.errors import ExitCode, UserError
from pybuild.toolchain.pins import Package

_ATTEMPTS = 3
_STALL_SECONDS = 60
_MIRROR_VARIABLE = "CONDA_CHANNEL_ALIAS"


def channel_url(channel: str) -> str:
    """Where a channel is: under the user's mirror, named as conda names it, else in conda's own place."""
    if mirror := os.environ.get(_MIRROR_VARIABLE):
        return f"{mirror.rstrip('/')}/{channel}"
    return rattler.Channel(channel).base_url.rstrip("/")


def download(channel: str, package: Package, path: str, on_bytes: Callable[[int], None]) -> None:
    """Writes the package's archive to `path`. `on_bytes` is told how much of it has arrived."""
    url = f"{channel_url(channel)}/{package.file}"
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            _copy(url, package, path, on_bytes)
            return
        except (OSError, HTTPException, ValueError) as error:
            refused = isinstance(error, HTTPError) and error.code < 500 and error.code != 429
            if refused or attempt == _ATTEMPTS:
                raise UserError(
                    f"cannot fetch {package.file} from {channel}: {getattr(error, 'reason', error)}",
                    hint=f"{_MIRROR_VARIABLE} names a mirror, and --llvm=DIR uses an installed LLVM",
                    exit_code=ExitCode.ENVIRONMENT,
                ) from None
            time.sleep(0.2 * attempt)


def _copy(url: str, package: Package, path: str, on_bytes: Callable[[int], None]) -> None:
    digest = hashlib.sha256()
    with urlopen(url, timeout=_STALL_SECONDS) as response, open(path, "wb") as file:
        while file.tell() <= package.size and (chunk := response.read(1 << 18)):
            digest.update(chunk)
            file.write(chunk)
            on_bytes(min(file.tell(), package.size))
    if digest.hexdigest() != package.sha256:
        raise ValueError(f"its SHA-256 is {digest.hexdigest()}, but the pin says {package.sha256}")
