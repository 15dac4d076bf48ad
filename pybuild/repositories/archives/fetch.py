"""The source of a repository that has a recipe: its folder in the store, made once."""

import functools
import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from pybuild.errors import UserError
from pybuild.repositories.archives.recipe import Archive, Checkout, Folder, Recipe, SingleFile
from pybuild.repositories.services import Services
from pybuild.repositories.source import Provided, Source
from pybuild.store.buckets import Bucket
from pybuild.workspace import output_base


@dataclass(frozen=True)
class Fetched(Source):
    services: Services
    name: str
    recipe: Recipe
    # Its folder in the output base, if nothing pins it. A module and a rule's repository may share a name.
    kind: str = "modules"

    def start(self) -> None:
        if self._is_pinned():
            self._start_shared()
        elif isinstance(self.recipe.source, Folder) or self._local_paths():
            return
        elif self.services.records.must_run(f"{self.kind}/{self.name}"):
            self._start_own()

    def provide(self) -> Provided:
        services, source = self.services, self.recipe.source
        if isinstance(source, Folder):
            if not services.files.kind(source.path) or not os.path.isdir(source.path):
                raise UserError(f"{source.path} is not a folder")
            if self.recipe == Recipe(source):
                return Provided(source.path)
        elif not self._is_pinned():
            home, subject = f"{self.kind}/{self.name}", f"@{self.name}"
            return Provided(services.records.outcome(home, subject, repr(self.recipe), self._make_own).folder)
        folder = self._start_shared()
        if wait := services.fetching.started.pop(folder, None):
            wait()
        return services.watched(Provided(folder))

    def _is_pinned(self) -> bool:
        source = self.recipe.source
        if isinstance(source, Checkout):
            return bool(re.fullmatch(r"[0-9a-f]{40,64}", source.revision))
        return not isinstance(source, Folder) and bool(source.download.checksum)

    def _start_shared(self) -> str:
        """Begins to make the folder in the background, unless it is there, and gives its path."""
        fetching, recipe = self.services.fetching, self._in_full()
        folder = self._folder_in(fetching.folder(Bucket.REPOSITORIES), recipe)
        if folder not in fetching.started and not fetching.store.is_sound(folder, f"@{self.name}"):
            fetching.started[folder] = self._in_background(recipe, folder, is_shared=True)
        return folder

    def _make_own(self, folder: str) -> None:
        """What nothing pins is the workspace's own, and lasts no longer than a repository rule's folder."""
        for path in self._local_paths():
            self.services.files.digest(path)
        ahead = self._start_own()
        self.services.fetching.started.pop(ahead)()
        os.rename(ahead, folder)

    def _start_own(self) -> str:
        """Its folder has no name until its record is made, so this gives the place where it is begun."""
        fetching = self.services.fetching
        ahead = self._folder_in(f"{output_base(self.services.workspace)}/ahead/{self.kind}", self.recipe)
        if ahead not in fetching.started:
            fetching.started[ahead] = self._in_background(self.recipe, ahead, is_shared=False)
        return ahead

    def _folder_in(self, parent: str, recipe: Recipe) -> str:
        return f"{parent}/{self.name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:32]}"

    def _local_paths(self) -> list[str]:
        source = self.recipe.source
        return source.download.local_paths() if isinstance(source, Archive | SingleFile) else []

    def _in_background(self, recipe: Recipe, folder: str, is_shared: bool) -> Callable[[], None]:
        """Gives what waits for it."""
        # Finding a folder that is there should not cost the import of what unpacks and patches.
        from pybuild.repositories.archives.steps import Steps

        services, downloader = self.services, self.services.fetching.downloader
        services.about_to_fetch(self.name)
        steps = Steps(
            f"@{self.name}", services.workspace, services.environment_of_programs(), services.fetching
        )
        return functools.partial(
            downloader.result, downloader.in_background(lambda: steps.make(recipe, folder, is_shared))
        )

    def _in_full(self) -> Recipe:
        """With all else that decides what the folder holds."""
        source = self.recipe.source
        if isinstance(source, Folder):
            return self.recipe._replace(
                source=source._replace(entries=tuple(self.services.files.listing(source.path)))
            )
        if isinstance(source, Checkout) or source.download.canonical_id:
            return self.recipe
        if self.services.variable("BAZEL_HTTP_RULES_URLS_AS_DEFAULT_CANONICAL_ID") == "0":
            return self.recipe
        # As in Bazel, a new URL with the old checksum is then tried, and found out.
        download = replace(source.download, canonical_id=" ".join(source.download.urls))
        return self.recipe._replace(source=source._replace(download=download))
