"""The host as one build after another sees it: what commands are shown of it, and its identity."""

import functools
import os
from collections.abc import Callable
from pathlib import PurePath
from typing import NamedTuple

from pybuild.engine.files import Watcher
from pybuild.errors import WorkAhead, first_few
from pybuild.execution.host_files import HostFiles
from pybuild.execution.journal import Journal
from pybuild.host import head_start
from pybuild.host.identity import HostIdentity, Identity
from pybuild.host.view import HostView
from pybuild.sandbox.files import parent_of
from pybuild.spawn import HostAccess
from pybuild.store.buckets import Bucket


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
        # What the keys so far were made with. There is no identity until some command needs one.
        self._keyed_options = self.options
        self._identity: Identity | None = None
        # Whether this build has had work to do, and so needs the thorough look.
        self._must_be_sure = False
        self._changed_during_build = False
        # Unless it is set, a build ends at the first action that is out of date.
        self.allows_work = True
        # Whether the identity is taken to be as it was last seen.
        self.is_frozen = False

    def begin_build(self, options: HostOptions) -> None:
        """Called before analysis, beside which the survey can run."""
        for name in ("view", "whole", "essentials"):
            vars(self).pop(name, None)
        self.options = options
        self._must_be_sure = self._changed_during_build = False
        if self._source and not self.is_frozen:
            self._source.look_again()
        self._source = self._source or head_start.take()
        if self._source and not self._source.serves(self.view, options.name):
            if self.is_frozen:
                raise WorkAhead
            self.close()
        if not self._source and head_start.was_needed(self.places.output_base):
            self._start()

    def refresh(self) -> bool:
        """Whether any command's key may have changed. If it is interrupted, the next call says so."""
        keyed = self._keyed_options, self._identity
        if self._identity and not self.is_frozen:
            self._identity = self._look()
        if self.options != self._keyed_options:
            self._keyed_options = self.options
            self.files.forget()
        return keyed != (self.options, self._identity)

    @functools.cached_property
    def view(self) -> HostView:
        private = (*self.places, os.path.expanduser("~"))
        return HostView(self.options.mounts).hiding(*private, *self.options.blocked)

    @functools.cached_property
    def whole(self) -> HostAccess:
        view = self.view
        around = [real for target in view.mount_points for real in view.resolve(parent_of(target)).paths]
        around += (str(folder) for path in view.hidden for folder in PurePath(path).parents)
        shown = [real for real in around if view.is_in_a_root(real) and os.path.isdir(real)]
        return HostAccess(view.mounts, view.hidden, stamp=tuple(os.stat(real).st_ctime_ns for real in shown))

    @functools.cached_property
    def essentials(self) -> HostAccess:
        from pybuild.host.essentials import essentials

        return HostAccess(only_files=essentials(self.memo_folder))

    def identity(self) -> Identity:
        self._identity = self._identity or self._look()
        return self._identity

    def as_known(self) -> tuple[str, bool, str, str] | None:
        """If any key has the identity: the memo's path, whether namespaces were tried, and the `Identity`."""
        if not self._identity:
            return None
        assert self._source
        return self._source.memo, self._source.tries_namespaces, *self._identity

    def expect_work(self) -> None:
        """Starts the look that `make_sure` would wait for."""
        if self._source:
            self._source.start_thorough_look()

    def make_sure(self) -> bool:
        """Called before anything is run, or asked of a cache. False if `identity` was wrong until now."""
        if not self.allows_work:
            raise WorkAhead
        if self._must_be_sure:
            return True
        self._must_be_sure = True
        return not self.refresh()

    def is_steady(self) -> bool:
        """Whether nothing has been touched since the identity was taken, as far as the kernel tells."""
        self.identity()
        if self._source and not self._changed_during_build and (touched := self._source.touched(self._warn)):
            self._changed_during_build = True
            self._warn(
                f"{first_few(touched, 3)} changed during the build, so what depends on the host is not "
                "cached; --sandbox_block_path hides a folder that keeps changing"
            )
        return not self._changed_during_build

    def close(self) -> None:
        if self._source:
            self._source.close()
        self._source = None

    def expect_need(self) -> None:
        """Starts the first look, for a build that is going to ask for the identity."""
        if not self._source:
            self._start().start_thorough_look()

    def is_being_surveyed(self) -> bool:
        """Whether a command that asked for the identity would have to wait."""
        return self._source is not None and self._source.is_looking()

    def _start(self) -> HostIdentity:
        self._source = HostIdentity(self.view, self.options.name, self.memo_folder)
        self._source.start(quick_first=not (self._lasts or self._must_be_sure))
        head_start.note_need(self.places.output_base, self.view, self.options.name, self.memo_folder)
        return self._source

    def _look(self) -> Identity:
        return (self._source or self._start()).answer(self._must_be_sure, self._warn)
