"""The graph of modules as `pybuild mod` shows it: with the versions that lost, and why they did."""

import contextlib
import functools
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from pybuild.errors import ExitCode, UserError, did_you_mean
from pybuild.repositories import ids
from pybuild.repositories.modules.declarations import Dependency, Module
from pybuild.repositories.modules.graph import ModuleGraph
from pybuild.repositories.modules.selection import OF_BAZEL_TOOLS, RAISED_BY_BAZEL_TOOLS, version_order


class Key(NamedTuple):
    name: str
    # Empty for a module that comes from no registry.
    version: str

    def __str__(self) -> str:
        return f"{self.name}@{self.version or '_'}" if self.name else "<root>"


ROOT = Key("", "")
_BAZEL_TOOLS = Module(
    dependencies={each.name: each for each in OF_BAZEL_TOOLS}, constraints=RAISED_BY_BAZEL_TOOLS
)


def in_order(keys: Iterable[Key]) -> list[Key]:
    return sorted(keys, key=lambda key: (key.name, not key.version, version_order(key.version)))


class Reason(Enum):
    """Why a module gets another version than it asks for."""

    SELECTION = "MVS"
    SINGLE_VERSION_OVERRIDE = "SVO"
    NON_REGISTRY_OVERRIDE = "NRO"


class Edge(NamedTuple):
    """A `bazel_dep`."""

    apparent_name: str
    asked: Key
    given: Key
    reason: Reason | None


def bad_argument(message: str, hint: str | None = None) -> UserError:
    return UserError(message, hint=hint, exit_code=ExitCode.BAD_COMMAND_LINE)


class Inspection:
    def __init__(self, graph: ModuleGraph, with_unused: bool = False) -> None:
        if graph.reads_workspace_file():
            raise UserError("this workspace has no modules: it declares its repositories in WORKSPACE")
        self.graph = graph
        self._with_unused = with_unused
        self._members, self._resolver = graph.members, graph.members.resolver
        self._edges: dict[Key, list[Edge]] = {}
        self.used = self._reached(with_unused=False)

    def canonical(self, key: Key) -> str:
        return self._members.root.namer().of_module(key.name) if key.name else ""

    def module(self, key: Key) -> Module | None:
        """None for one that is built in, that is nowhere, or that an override kept from being read."""
        if key == ROOT or (key == self._taken(key.name) and not self._is_built_in(key.name)):
            return self._members.module(self.canonical(key))
        return None if self._is_built_in(key.name) else self._published(key)

    def version(self, key: Key) -> str:
        """The one that it states, if it comes from no registry."""
        return key.version or (self.module(key) or Module()).version

    def children(self, key: Key) -> dict[Key, Edge]:
        return self._children(key, self._with_unused)

    def remarks(self, key: Key) -> list[str]:
        """What Bazel would not have to say."""
        if self._is_built_in(key.name):
            return ["built in"]
        if key == ROOT or key not in self.used or self.module(key):
            return []
        return ["has no MODULE.bazel" if self._resolver.is_overridden(key.name) else "in no registry"]

    def is_overridden(self, key: Key) -> bool:
        return key != ROOT and (self._resolver.is_overridden(key.name) or self._members.is_local(key.name))

    def requesters(self, key: Key) -> list[Key]:
        """The modules that ask for this very version, whether or not they are used."""
        return self._requesters.get(key, [])

    def find(self, argument: str, base: Key = ROOT) -> list[Key]:
        """The modules of `<root>`, `name`, `name@version`, `@apparent_name` or `@@canonical_name`."""
        if argument == str(ROOT):
            return [ROOT]
        if argument.startswith("@"):
            canonical = self.repository(argument, base)
            if not (found := [key for key in self.used if self.canonical(key) == canonical]):
                raise bad_argument(f"{argument} is no module of the graph")
            return found
        shown = self._reached(with_unused=True) if self._with_unused else self.used
        if found := [key for key in shown if key != ROOT and argument in (key.name, str(key))]:
            return in_order(found)
        if argument == self.graph.root().name:
            return [ROOT]
        if any(argument in (key.name, str(key)) for key in self._reached(with_unused=True)):
            command = f"pybuild mod explain {argument} --include_unused"
            raise bad_argument(f"{argument} is asked for, but is not used", f"'{command}' shows it")
        versions = [str(key) for key in in_order(shown) if key.name == argument.partition("@")[0]]
        names = (key.name for key in shown)
        hint = f"it has {', '.join(versions)}" if versions else did_you_mean(argument, names)
        raise bad_argument(f"the graph has no module {argument}", hint)

    def repository(self, argument: str, base: Key = ROOT) -> str:
        """The canonical name for `@apparent_name` or `@@canonical_name`, which may be Bazel's."""
        if argument.startswith("@@"):
            return self.known_as(argument[2:])
        seen_from = self.canonical(base)
        canonical = self.graph.canonical_name(argument[1:], seen_from)
        if isinstance(self.graph.identify(canonical), ids.Unknown):
            hint = did_you_mean(argument[1:], self.graph.mapping(seen_from))
            raise bad_argument(f"no repository {argument} is visible from {base}", hint)
        return canonical

    def known_as(self, canonical: str) -> str:
        """pybuild's canonical name for one of Bazel's, or for its own."""
        for key in self.used:
            own = self.canonical(key)
            for each in (own, *self.graph.mapping(own).values()) if self.module(key) else (own,):
                if canonical == each:
                    return each
            if key != ROOT and canonical in ids.bazel_spellings(ids.OfModule(key.name)):
                return own
            for each in self.graph.mapping(own).values() if self.module(key) else ():
                if isinstance(self.graph.identify(each), ids.OfRule) and canonical in self.graph.bazel_names(
                    each
                ):
                    return each
        return canonical

    def _reached(self, with_unused: bool) -> list[Key]:
        reached, seen = [ROOT], {ROOT}
        for key in reached:
            new = [child for child in self._children(key, with_unused) if child not in seen]
            reached += new
            seen.update(new)
        return reached

    def _children(self, key: Key, with_unused: bool) -> dict[Key, Edge]:
        if key not in self._edges:
            requests = (self.module(key) or Module()).dependencies
            self._edges[key] = [self._edge(name, request) for name, request in requests.items()]
        found = {edge.asked: edge for edge in self._edges[key] if edge.reason} if with_unused else {}
        found |= {edge.given: edge for edge in self._edges[key]}
        return {child: found[child] for child in in_order(found)}

    def _edge(self, apparent_name: str, request: Dependency) -> Edge:
        asked, given = Key(request.name, request.version), self._taken(request.name)
        if given is None:
            # Only versions that lost ask for this module.
            given = in_order(
                [self._pinned(asked), *(key for key in self._requesters if key.name == asked.name)]
            )[-1]
        reason = None
        if asked.version and asked != given and not self._is_built_in(request.name):
            reason = Reason.SINGLE_VERSION_OVERRIDE if self._pinned(asked) != asked else Reason.SELECTION
            if self._resolver.is_overridden(request.name):
                reason = Reason.NON_REGISTRY_OVERRIDE
        return Edge(apparent_name, asked, given, reason)

    def _taken(self, name: str) -> Key | None:
        if name == self.graph.root().name:
            return ROOT
        if self._is_built_in(name):
            return Key(name, "")
        return Key(name, self._resolver.version(name)) if self._resolver.request(name) else None

    def _is_built_in(self, name: str) -> bool:
        return name not in ("", self.graph.root().name) and self._members.root.provides(name)

    def _pinned(self, key: Key) -> Key:
        return Key(key.name, self._resolver.wanted(Dependency(*key, None))[0])

    def _published(self, key: Key) -> Module | None:
        is_replaced = key.name == self.graph.root().name or self._resolver.is_overridden(key.name)
        if is_replaced or self._pinned(key) != key:
            return None
        published = self._resolver.published(Dependency(*key, None), once=True)
        return published[1] if published else None

    @functools.cached_property
    def _requesters(self) -> dict[Key, list[Key]]:
        """Over all that selection reads, and so over what the real built-in modules would ask for too."""
        found: dict[Key, list[Key]] = {}
        constrained: dict[Key, list[Key]] = {}
        root = self.graph.root()
        pending, seen = [(ROOT, root)], {ROOT}
        for asker, module in pending:
            for request in module.constraints:
                constrained.setdefault(Key(*request[:2]), []).append(asker)
            for request in module.dependencies.values():
                found.setdefault(Key(*request[:2]), []).append(asker)
            raised = (request for request in module.constraints if self._taken(request.name))
            for request in (*module.dependencies.values(), *raised):
                is_given = request.name == root.name or self._resolver.is_overridden(request.name)
                key = (is_given and self._taken(request.name)) or self._pinned(Key(*request[:2]))
                # Selection has said what it could not read.
                with contextlib.suppress(UserError):
                    if key not in seen and (read := self.module(key) if is_given else self._published(key)):
                        seen.add(key)
                        pending.append((key, read))
            if asker == ROOT:
                pending.append((Key("bazel_tools", ""), _BAZEL_TOOLS))
        # A `bazel_dep` with `repo_name = None` is named only where it alone is the cause.
        return constrained | found
