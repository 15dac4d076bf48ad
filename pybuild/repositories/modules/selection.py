"""Minimal version selection: each module gets the highest version that any module asks for."""

from collections.abc import Callable, Iterable, Mapping

from pybuild.repositories.modules.declarations import Dependency, Module

_Identifiers = tuple[tuple[bool, int, str], ...]

# What the real @bazel_tools asks for in Bazel 9.0.0. Every graph has it, so it raises versions everywhere.
OF_BAZEL_TOOLS = [
    Dependency("apple_support", "1.24.2", None),
    Dependency("buildozer", "8.2.1", None),
    Dependency("platforms", "1.0.0", None),
    Dependency("protobuf", "33.4", None),
    Dependency("rules_cc", "0.2.14", None),
    Dependency("rules_java", "9.0.3", None),
    Dependency("rules_license", "1.0.0", None),
    Dependency("rules_python", "1.7.0", None),
    Dependency("rules_shell", "0.6.1", None),
    Dependency("zlib", "1.3.1.bcr.5", None),
]
RAISED_BY_BAZEL_TOOLS = [
    Dependency("abseil-cpp", "20250814.1", None),
    Dependency("bazel_features", "1.30.0", None),
    Dependency("rules_apple", "4.1.0", None),
    Dependency("rules_swift", "3.1.2", None),
]


def version_order(version: str) -> tuple[_Identifiers, bool, _Identifiers]:
    """A sort key for Bazel's relaxed semantic versions, such as `1.2.bcr.1` and `2.0-rc1+build`."""

    def identifiers(text: str) -> _Identifiers:
        parts = text.split(".") if text else []
        return tuple((False, int(part), part) if part.isdigit() else (True, 0, part) for part in parts)

    release, _, prerelease = version.partition("+")[0].partition("-")
    return identifiers(release), not prerelease, identifiers(prerelease)


class Selection:
    """The winning request for each module's name, as more and more requests are added."""

    def __init__(self) -> None:
        self.winners: dict[str, Dependency] = {}
        self._counted: set[tuple[str, str]] = set()
        self._constraints: list[Dependency] = []

    def add(
        self,
        requests: Iterable[Dependency],
        constraints: Iterable[Dependency],
        read: Callable[[list[Dependency]], Mapping[Dependency, Module]],
    ) -> None:
        """Adds all that they lead to. `read` gives the module of each request that counts."""
        self._constraints += constraints
        asked = set(self._counted)
        while True:
            new = []
            # A constraint counts only once something else has brought its module in.
            for request in (*requests, *(each for each in self._constraints if each.name in self.winners)):
                if request[:2] not in asked:
                    asked.add(request[:2])
                    new.append(request)
            if not new:
                return
            modules = read(new)
            for request, module in modules.items():
                self._counted.add(request[:2])
                self._constraints += module.constraints
                best = self.winners.setdefault(request.name, request)
                if version_order(request.version) > version_order(best.version):
                    self.winners[request.name] = request
            requests = [request for module in modules.values() for request in module.dependencies.values()]
