"""The host as one build after another sees it: what commands are shown of it, and its identity."""

import contextlib
import functools
import os
from collections.abc import Callable
from typing import NamedTuple

from pybuild.engine.files import Watcher
from pybuild.execution.host_files import HostFiles
from pybuild.execution.journal import Journal
from pybuild.host import history
from pybuild.host.identity import HostIdentity, Identity
from pybuild.host.view import HostView
from pybuild.spawn import HostAccess
from pybuild.store.buckets import Bucket

# In the output base. With it, the survey starts before any command asks for it.
_WAS_NEEDED = "needs_host"


class HostOptions(NamedTuple):
    # Of --host_identity.
    name: str = ""
    # Real paths, each with the path to show it at.
    mounts: tuple[tuple[str, str], ...] = ()
    # Those of --sandbox_block_path, and the disk cache.
    blocked: tuple[str, ...] = ()


class Places(NamedTuple):
    workspace: str
    output_base: str
    cache_dir: str


class Host:
    def __init__(
        self, places: Places, journal: Journal, watcher: Watcher, lasts: bool, warn: Callable[[str], None]
    ) -> None:
        """Unless the process `lasts`, a build with nothing to do is spared the thorough look."""
        self.places = places
        self.options = HostOptions()
        self.files = HostFiles(lambda: self.view, journal, watcher)
        self.memo_folder = Bucket.HOST.under(places.cache_dir)
        self._lasts = lasts
        self._warn = warn
        self._source: HostIdentity | None = None
        # It is fixed for a build once it is known.
        self._identity: Identity | None = None
        # Whether `expect` has started a look for the build that is about to begin.
        self._is_expected = False
        self._thorough_was_asked = self._must_be_sure = self._has_changed = False

    def expect(self, options: HostOptions) -> None:
        """Called before analysis, beside which the survey can run."""
        self._is_expected = False
        if not self._source and os.path.exists(f"{self.places.output_base}/{_WAS_NEEDED}"):
            self._configure(options)
            self._start()
            self._is_expected = True

    def begin_build(self, options: HostOptions) -> bool:
        """Whether any command's key may have changed."""
        changed, was_expected, self._is_expected = self._configure(options), self._is_expected, False
        self._must_be_sure = self._has_changed = False
        if self._source and not self._source.serves(self.view, options.name):
            self.close()
        if self._source and not was_expected:
            self._thorough_was_asked = False
            self._source.ask(thorough=False)
        before, self._identity = self._identity, None
        return (before is not None and before != self.identity()) or changed

    @functools.cached_property
    def view(self) -> HostView:
        private = (*self.places, os.path.expanduser("~"))
        return HostView(self.options.mounts).hiding(*private, *self.options.blocked)

    @functools.cached_property
    def mount_points(self) -> tuple[str, ...]:
        return tuple(target for _, target in self.options.mounts)

    @functools.cached_property
    def whole(self) -> HostAccess:
        view = self.view
        around = [real for target in self.mount_points for real in view.resolve(os.path.dirname(target))]
        shown = [real for real in around if view.shows(real, view.roots()) and os.path.isdir(real)]
        return HostAccess(view.mounts, view.hidden, stamp=tuple(os.stat(real).st_ctime_ns for real in shown))

    @functools.cached_property
    def essentials(self) -> HostAccess:
        from pybuild.host.essentials import essentials

        return HostAccess(only_files=essentials(self.memo_folder))

    def identity(self) -> Identity:
        if self._identity is None:
            self._identity = self._look()
        return self._identity

    def make_sure(self) -> bool:
        """Called before anything is run, or asked of a cache. False if `identity` was wrong until now."""
        if self._must_be_sure:
            return True
        self._must_be_sure = True
        before = self._identity
        self._identity = before and self._look()
        return before == self._identity

    def is_steady(self) -> bool:
        """Whether the identity still holds, as far as the kernel tells."""
        identity, source = self.identity(), self._source
        if source and source.has_events() and not self._has_changed:
            source.ask(thorough=False)
            if (now := source.answer(latest=True)) != identity:
                self._has_changed = True
                changes = history.what_changed(identity.digest, now.digest, self.memo_folder)
                self._warn(
                    f"the host changed during the build ({changes}), so what depends on it is not cached; "
                    "--sandbox_block_path hides a folder that keeps changing"
                )
        return not self._has_changed

    def close(self) -> None:
        if self._source:
            self._source.close()
        self._source = None

    def _configure(self, options: HostOptions) -> bool:
        for name in ("view", "mount_points", "whole", "essentials"):
            vars(self).pop(name, None)
        changed, self.options = options.mounts != self.options.mounts, options
        if changed:
            self.files.forget()
        return changed

    def _start(self) -> HostIdentity:
        self._source = HostIdentity(self.view, self.options.name, self.memo_folder, self._warn)
        if not (self._lasts or self._must_be_sure):
            self._source.ask(thorough=False)
        self._source.ask(thorough=True)
        self._thorough_was_asked = True
        with contextlib.suppress(OSError), open(f"{self.places.output_base}/{_WAS_NEEDED}", "a"):
            pass
        return self._source

    def _look(self) -> Identity:
        source = self._source or self._start()
        if self._must_be_sure and not self._thorough_was_asked:
            self._thorough_was_asked = True
            source.ask(thorough=True)
        return source.answer(latest=self._lasts or self._must_be_sure or not self._thorough_was_asked)
