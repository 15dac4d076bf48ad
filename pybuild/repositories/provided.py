"""What a repository rule that is written in Python gets, and what it gives.

Such a rule runs once in each process that needs its repository, so it keeps what it makes in the cache. It
runs again when something that it read through its `Request` has changed.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from pybuild.store.installation import Installation

if TYPE_CHECKING:
    from pybuild.repositories.modules.graph import ModuleGraph
    from pybuild.repositories.services import Services


class Provided(NamedTuple):
    root: str
    # BUILD and .bzl files that are laid over the root, by relative path. No action can read them.
    overlay: Mapping[str, str] = {}
    # Makes the root one digest in a key. Its only packages are then those of the overlay.
    installation: Installation | None = None
    # When the status of one of these absolute paths changes, the rule runs again. The root is always one.
    watched: tuple[str, ...] = ()
    # pybuild sets this, to tell a folder from an earlier one at the same path.
    stamp: object = None


class Request(NamedTuple):
    # The canonical name, which an Installation must have too.
    name: str
    # Every attribute that the rule's definition lists, checked, with defaults filled in and labels parsed.
    attributes: Mapping[str, Any]
    services: "Services"
    graph: "ModuleGraph"
