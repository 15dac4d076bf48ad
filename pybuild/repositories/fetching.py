"""What installing packages takes."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pybuild.repositories.archives.download import Downloader

# Told of a download: what it is for, the bytes so far, and the bytes in all (0 if unknown).
Progress = Callable[[str, int, int], None]


def plain_downloader() -> "Downloader":
    from pybuild.repositories.archives.download import Downloader

    return Downloader()


class Fetching(NamedTuple):
    cache_dir: str
    progress: Progress
    # A function, since finding what is installed should not cost the import of an HTTP client.
    downloader: "Callable[[], Downloader]"
