"""Whatever gives a repository's folder: a local one, a module, an archive, a rule, packages, a toolchain."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from pybuild.store.installation import Installation


class Provided(NamedTuple):
    root: str
    # BUILD and .bzl files that are laid over the root, by relative path. No action can read them.
    overlay: Mapping[str, str] = {}
    # Makes the root one digest in a key. Its only packages are then those of the overlay.
    installation: Installation | None = None
    # Absolute paths whose status it rests on, besides the root.
    watched: tuple[str, ...] = ()
    # Tells a folder from an earlier one at the same path. `Services.watched` sets it.
    stamp: object = None


class Source(Protocol):
    def start(self) -> None:
        """Begins in the background whatever can be, since the repository is sure to be needed."""
        return

    def provide(self) -> Provided:
        """Runs in each process that needs the repository, and again when what it read has changed.

        So it keeps what it makes in the store.
        """


@dataclass(frozen=True)
class Local(Source):
    root: str
    overlay: Mapping[str, str] = field(default_factory=dict)

    def provide(self) -> Provided:
        return Provided(self.root, self.overlay)
