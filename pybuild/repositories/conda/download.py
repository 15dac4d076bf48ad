"""Fetches one conda package and checks it against its SHA-256."""

import os
from pathlib import Path

import rattler

from pybuild.errors import ExitCode, UserError
from pybuild.repositories.archives.download import Downloader, OnBytes
from pybuild.repositories.archives.recipe import Download
from pybuild.repositories.conda.package import MIRROR_VARIABLE, Package


def channel_url(channel: str) -> str:
    """Where a channel is: under the user's mirror, named as conda names it, else in conda's own place."""
    if mirror := os.environ.get(MIRROR_VARIABLE):
        return f"{mirror.rstrip('/')}/{channel}"
    return rattler.Channel(channel).base_url.rstrip("/")


def download(downloader: Downloader, package: Package, folder: Path, on_bytes: OnBytes) -> Path:
    """Puts the package's archive in `folder`."""
    wanted = Download((f"{channel_url(package.channel)}/{package.file}",), f"sha256-{package.sha256}")
    try:
        verified = downloader.obtain(wanted, str(folder), on_bytes)
    except UserError as error:
        raise UserError(
            f"cannot fetch {package.file} from {package.channel}: {error.message}",
            hint=f"{MIRROR_VARIABLE} names a mirror",
            exit_code=ExitCode.ENVIRONMENT,
        ) from None
    return Path(verified).rename(folder / os.path.basename(package.file))
