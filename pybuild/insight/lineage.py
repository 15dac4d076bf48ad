"""Which of a build's actions made each input of the others."""

from collections.abc import Iterable, Sequence

from pybuild.api.file import MAIN_RUNFILES, OUTPUT_ROOT
from pybuild.execution.keys import Ingredients
from pybuild.execution.options import Runner
from pybuild.insight.record import Record

_NOTHING = Ingredients({"outputs": {}}, {}, {}, "")


class Lineage:
    """Actions are known by their position."""

    def __init__(self, actions: Sequence[Ingredients], workspace: str) -> None:
        self.actions = actions
        self._makers = {path: i for i, action in enumerate(actions) for path in action.recipe["outputs"]}
        self._links: dict[str, str] = {}
        for action in actions:
            for name, to in action.recipe.get("links", {}).items():
                self._links[f"{next(iter(action.recipe['outputs']))}/{name}"] = relative(to, workspace)

    @classmethod
    def of(cls, record: Record) -> "Lineage":
        encoded = (entry.ingredients for entry in record.entries)
        return cls([Ingredients.decode(data) if data else _NOTHING for data in encoded], record.workspace)

    def origin(self, path: str) -> str:
        """The file that an input stands for, which differs only for a runfile."""
        if ".runfiles/" not in path:
            return path
        for above in _with_folders(path):
            if above in self._links and not self._links[above].startswith("/"):
                return self._links[above] + path[len(above) :]
        name = path.partition(".runfiles/")[2]
        return (
            name.removeprefix(MAIN_RUNFILES + "/") if name.startswith(MAIN_RUNFILES) else f"external/{name}"
        )

    def maker(self, origin: str) -> int | None:
        if not origin.startswith(OUTPUT_ROOT):
            return None
        return next((self._makers[path] for path in _with_folders(origin) if path in self._makers), None)

    def needs(self, index: int) -> set[int]:
        makers = (self.maker(self.origin(path)) for path in self.actions[index].inputs)
        return {maker for maker in makers if maker is not None and maker != index}


def relative(link: str, workspace: str) -> str:
    """Where a link of a runfiles tree leads, as an exec path if it is an output or in the workspace."""
    return link[1:] if link.startswith(f"/{OUTPUT_ROOT}/") else link.removeprefix(workspace + "/")


def critical_path(record: Record, lineage: Lineage) -> list[int]:
    """The chain of actions, each needing the one before, that took longest in all."""
    longest: dict[int, tuple[float, int]] = {}
    for index, entry in enumerate(record.entries):
        if entry.runner != Runner.UP_TO_DATE.value:
            chains = [(longest[other][0], other) for other in lineage.needs(index) if other in longest]
            seconds, before = max(chains, default=(0.0, -1))
            longest[index] = (seconds + entry.seconds, before)
    path = [max(longest, key=longest.__getitem__, default=-1)]
    while path[-1] >= 0:
        path.append(longest[path[-1]][1])
    return path[-2::-1]


def _with_folders(path: str) -> Iterable[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]
