"""Minimal version selection: each module gets the highest version that any module asks for."""

from collections.abc import Callable

from pybuild.repositories.modules.declarations import Dependency, Module

_Identifiers = tuple[tuple[bool, int, str], ...]


def version_order(version: str) -> tuple[_Identifiers, bool, _Identifiers]:
    """A sort key for Bazel's relaxed semantic versions, such as `1.2.bcr.1` and `2.0-rc1+build`."""

    def identifiers(text: str) -> _Identifiers:
        parts = text.split(".") if text else []
        return tuple((False, int(part), part) if part.isdigit() else (True, 0, part) for part in parts)

    release, _, prerelease = version.partition("+")[0].partition("-")
    return identifiers(release), not prerelease, identifiers(prerelease)


def select_versions(
    root: Module, modules_of: Callable[[list[Dependency]], list[Module]]
) -> dict[str, Dependency]:
    """The winning request for each module's name. `modules_of` leaves out those at which the walk stops."""
    selected: dict[str, Dependency] = {}
    seen: set[tuple[str, str]] = set()
    constraints = list(root.constraints)
    requests = list(root.dependencies.values())
    while requests:
        new = []
        for request in requests:
            if (request.name, request.version) not in seen:
                seen.add((request.name, request.version))
                new.append(request)
                best = selected.setdefault(request.name, request)
                if version_order(request.version) > version_order(best.version):
                    selected[request.name] = request
        modules = modules_of(new)
        constraints += (constraint for module in modules for constraint in module.constraints)
        requests = [request for module in modules for request in module.dependencies.values()]
        if not requests:
            # A constraint counts only once something else has brought its module in.
            requests = [c for c in constraints if c.name in selected and (c.name, c.version) not in seen]
    return selected
