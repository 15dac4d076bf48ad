"""The source of a repository that has a recipe: its folder in the store, made once."""

import functools
import hashlib
import os
import re
from dataclasses import dataclass

from pybuild.errors import UserError
from pybuild.repositories.archives.recipe import Checkout, Folder, Recipe
from pybuild.repositories.services import Services
from pybuild.repositories.source import Provided, Source
from pybuild.store.buckets import Bucket


@dataclass(frozen=True)
class Fetched(Source):
    services: Services
    name: str
    recipe: Recipe

    def start(self) -> None:
        self._start()

    def provide(self) -> Provided:
        folder = self._start()
        if self.recipe == Recipe(Folder(folder)):
            return Provided(folder)
        if wait := self.services.fetching.started.get(folder):
            wait()
        return self.services.watched(Provided(folder))

    def _start(self) -> str:
        """Begins to make the folder in the background, unless it is there, and gives its path."""
        services, fetching, source = self.services, self.services.fetching, self.recipe.source
        if isinstance(source, Folder):
            if not services.files.kind(source.path) or not os.path.isdir(source.path):
                raise UserError(f"{source.path} is not a folder")
            if self.recipe == Recipe(source):
                return source.path
        seen = {path: services.files.status(path) for path in self._local_paths()}
        unstated = self._unstated_inputs()
        key = hashlib.sha256(repr((self.recipe, unstated)).encode()).hexdigest()
        folder = f"{fetching.folder(Bucket.REPOSITORIES)}/{self.name}-{key[:32]}"
        again = bool(unstated and services.option("refetch")) and not isinstance(source, Folder)
        if folder not in fetching.started and (again or not fetching.store.is_sound(folder)):
            # Finding a folder that is there should not cost the import of what unpacks and patches.
            from pybuild.repositories.archives.steps import Steps

            steps = Steps(self.name, services.workspace, services.environment_of_programs(), fetching, seen)
            made = fetching.downloader.in_background(lambda: steps.make(self.recipe, folder, again))
            fetching.started[folder] = functools.partial(fetching.downloader.result, made)
        return folder

    def _local_paths(self) -> list[str]:
        """What the steps read anew, with no checksum to hold it to."""
        source = self.recipe.source
        if isinstance(source, Folder):
            return [source.path]
        return (
            [] if isinstance(source, Checkout) or source.download.checksum else source.download.local_paths()
        )

    def _unstated_inputs(self) -> object:
        """What else decides the content. One workspace's unpinned download is never another's."""
        source, files, workspace = self.recipe.source, self.services.files, self.services.workspace
        if isinstance(source, Folder):
            return sorted(files.listing(source.path))
        if isinstance(source, Checkout):
            return None if re.fullmatch(r"[0-9a-f]{40,64}", source.revision) else workspace
        if source.download.checksum:
            return None
        return workspace, [files.digest(path) for path in self._local_paths()]
