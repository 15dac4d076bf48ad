"""What a MODULE.bazel file says, as plain values."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from pybuild.errors import Location

# Reads a file that may change, given its absolute path. None means that it is absent.
Read = Callable[[str], bytes | None]
# Told of a download: what it is for, the bytes so far, and the bytes in all (0 if unknown).
Progress = Callable[[str, int, int], None]

REGISTRY_OVERRIDES = ("single_version_override", "multiple_version_override")


class Dependency(NamedTuple):
    """A `bazel_dep`."""

    name: str
    version: str
    location: Location | None


class Call(NamedTuple):
    """An override or a repository rule. Its attributes are checked when its repository is needed."""

    function: str
    attributes: Mapping[str, object]
    location: Location | None


class Unsupported(NamedTuple):
    """A repository that pybuild cannot make. It is an error only for a target that needs it."""

    origin: str
    location: Location | None


class Module:
    """One module file. Evaluation fills it in."""

    def __init__(self) -> None:
        self.name = ""
        self.version = ""
        # What the module calls itself in labels.
        self.repo_name = ""
        # These three are keyed by the name that the module uses in labels.
        self.dependencies: dict[str, Dependency] = {}
        self.repositories: dict[str, Call | Unsupported] = {}
        self.aliases: dict[str, str] = {}
        # Dependencies with `repo_name = None`, which only raise a version.
        self.constraints: list[Dependency] = []
        self.overrides: dict[str, Call] = {}
        self.toolchains: list[str] = []
        self.targets: list[str] = []

    def names(self) -> list[str]:
        """Every repository that the module can name."""
        own = [self.repo_name] if self.repo_name else []
        return [*own, *self.dependencies, *self.repositories]
