"""What one command fetches with."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from pybuild.events import Events
from pybuild.network.options import HelperOptions
from pybuild.repositories.store import Store
from pybuild.store.buckets import Bucket

if TYPE_CHECKING:
    from pybuild.repositories.archives.download import Downloader


class RepositoryOptions(NamedTuple):
    cache_dir: str
    system_llvm: str | None = None
    overrides: tuple[tuple[str, str], ...] = ()
    registries: tuple[str, ...] = ()
    # Without it, WORKSPACE is read even where there is a MODULE.bazel.
    bzlmod: bool = True
    # Variables that repository rules and extensions see in place of the user's.
    environment: tuple[tuple[str, str], ...] = ()
    may_download: bool = True
    # Folders that may hold a download already.
    distdirs: tuple[str, ...] = ()
    # A value that was never given before makes everything that no checksum pins be fetched again.
    refetch: str = ""
    credential_helpers: HelperOptions = HelperOptions()
    # The names in `overrides` whose folder gives the module file too.
    overridden_modules: tuple[str, ...] = ()
    prebuilt_llvm_project: bool = False
    # The default of `allow_empty` in `glob`.
    allows_empty_globs: bool = False
    # The repository of each, as the main one would write it, and its name.
    deleted_packages: tuple[tuple[str, str], ...] = ()
    ignores_dev_dependencies: bool = False


class Fetching:
    """It reads nothing through the engine, so any thread may use it."""

    def __init__(
        self,
        options: RepositoryOptions,
        events: Events | None = None,
        interrupted: threading.Event | None = None,
        store: Store | None = None,
    ) -> None:
        self.options = options
        self.events = events or Events()
        self._interrupted = interrupted or threading.Event()
        self.store = store or Store(self.events, self._interrupted)
        # What waits for each folder that is being made in the background.
        self.started: dict[str, Callable[[], None]] = {}

    def folder(self, bucket: Bucket) -> str:
        return bucket.under(self.options.cache_dir)

    @contextlib.contextmanager
    def progress(self, what: str) -> Iterator[Callable[[int, int], None]]:
        """Shows that `what` is being fetched. Gives what is to be told of the bytes so far, and in all."""
        self.events.fetching(what, 0, 0)
        try:
            yield functools.partial(self.events.fetching, what)
        finally:
            self.events.fetching(what, 1, 1)

    @functools.cached_property
    def downloader(self) -> "Downloader":
        # Finding what is installed should not cost the import of an HTTP client.
        from pybuild.repositories.archives.download import Downloader

        options = self.options
        return Downloader(
            options.may_download, options.distdirs, self._interrupted, options.credential_helpers
        )

    def close(self) -> None:
        """Ends the fetches that the command started and did not wait for."""
        if "downloader" in vars(self):
            self.downloader.close()
