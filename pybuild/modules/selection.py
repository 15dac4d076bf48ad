"""Minimal version selection: each module gets the highest version that any module asks for."""

from collections import deque
from collections.abc import Callable

from pybuild.modules.declarations import Dependency, Module

_Identifiers = tuple[tuple[bool, int, str], ...]


def version_order(version: str) -> tuple[_Identifiers, bool, _Identifiers]:
    """A sort key for Bazel's relaxed semantic versions, such as `1.2.bcr.1` and `2.0-rc1+build`."""

    def identifiers(text: str) -> _Identifiers:
        parts = text.split(".") if text else []
        return tuple((False, int(part), part) if part.isdigit() else (True, 0, part) for part in parts)

    release, _, prerelease = version.partition("+")[0].partition("-")
    return identifiers(release), not prerelease, identifiers(prerelease)


def select_versions(root: Module, module_of: Callable[[Dependency], Module | None]) -> dict[str, Dependency]:
    """The winning request for each module's name. `module_of` gives None where the walk stops."""
    selected: dict[str, Dependency] = {}
    seen: set[tuple[str, str]] = set()
    constraints: list[Dependency] = []
    requests = deque[Dependency]()

    def visit(module: Module) -> None:
        requests.extend(module.dependencies.values())
        constraints.extend(module.constraints)

    visit(root)
    while requests:
        request = requests.popleft()
        if (request.name, request.version) not in seen:
            seen.add((request.name, request.version))
            best = selected.setdefault(request.name, request)
            if version_order(request.version) > version_order(best.version):
                selected[request.name] = request
            if module := module_of(request):
                visit(module)
        if not requests:
            # A constraint counts only once something else has brought its module in.
            requests.extend(c for c in constraints if c.name in selected and (c.name, c.version) not in seen)
    return selected
