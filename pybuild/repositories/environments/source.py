"""An environment as a repository. Finding one that is there imports nothing heavy."""

import contextlib
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pybuild.errors import ExitCode, UserError
from pybuild.repositories.conda.contents import read_contents
from pybuild.repositories.conda.environment import installation_at
from pybuild.repositories.conda.install import make_unless_there
from pybuild.repositories.environments.members import Members
from pybuild.repositories.services import Services
from pybuild.repositories.source import Provided, Source
from pybuild.store.buckets import Bucket
from pybuild.store.installation import Installation

# Raise it when the same members come to be laid out differently, or conda/recording.py changes.
_LAYOUT = "1"
_WHAT = "a Python environment"


@dataclass(frozen=True)
class Combined(Source):
    services: Services
    members: Members
    # The installation of each of their repositories.
    sources: Mapping[str, Installation]

    def provide(self) -> Provided:
        environment = self._installation()
        try:
            make_unless_there(environment, _WHAT, self.services.store, partial(self._make, environment))
        except (OSError, ValueError) as error:
            parent = self.services.fetching.folder(Bucket.ENVIRONMENTS)
            raise UserError(
                f"cannot make {_WHAT} in {parent}: {error}", exit_code=ExitCode.ENVIRONMENT
            ) from None
        return self.services.watched(Provided(environment.path, {"BUILD": ""}, environment))

    def _installation(self) -> Installation:
        name = self.members.name
        words = [_LAYOUT, name, *(source.identity for source in self.sources.values())]
        identity = hashlib.sha256(" ".join(words).encode()).hexdigest()
        path = f"{self.services.fetching.folder(Bucket.ENVIRONMENTS)}/{identity}"
        packages = (read_contents(self.sources[each.repository])[each.name] for each in self.members.conda)
        return installation_at(path, name, identity, any(package.recorded for package in packages))

    def _make(self, environment: Installation, scratch: Path) -> None:
        from pybuild.repositories.environments.layout import lay_out

        store = self.services.store
        folders = [
            folder for each in self.sources.values() for folder in (each.path, each.sandbox_copy) if folder
        ]
        with contextlib.ExitStack() as reading:
            reading.enter_context(store.guard.reading(folders))
            store.publish_all(lay_out(self.members, self.sources, environment, scratch), reading.close)
