"""The toolchains that modules register, in Bazel's order, and which of them it would take a fetch to try."""

import re

from pybuild.engine.memo import memoized
from pybuild.errors import UserError
from pybuild.repositories import ids
from pybuild.repositories.modules.declarations import Module, Registration
from pybuild.repositories.modules.members import Members
from pybuild.repositories.services import Services


class Toolchains:
    """Throughout, `home` is the module that defines the toolchain type."""

    def __init__(self, services: Services, members: Members) -> None:
        self._engine = services.engine
        self._members = members
        self._root = members.root

    def registered(self, defining: str, position: int) -> list[Registration] | None:
        if not position:
            return [Registration(pattern, "") for pattern in self._root.module().toolchains]
        home = self._members.owner(defining)
        order = self._order(home, position)
        if position >= len(order):
            return None
        owner = order[position]
        module = self._read(owner, home)
        if module is None:
            return [Registration("", owner, False)] if self._may_offer(owner, owner, home) else []
        found = []
        for pattern in module.toolchains:
            named = re.match(r"@+([^/]*)", pattern)
            holder = self._members.canonical_name(named[1], owner) if named else owner
            is_at_hand = self._is_at_hand(holder, home)
            if is_at_hand or self._may_offer(owner, holder, home):
                found.append(Registration(pattern, owner, is_at_hand))
        return found

    @memoized
    def _order(self, home: str, count: int) -> list[str]:
        """The modules, breadth first, as far as the files of the first `count` tell."""
        if not count:
            return [""]
        order, namer = self._order(home, count - 1), self._root.namer()
        module = self._read(order[count - 1], home) if count <= len(order) else None
        names = [request.name for request in module.dependencies.values()] if module else []
        more = [namer.of_module(name) for name in names if self._is_followed(name, home)]
        order = list(dict.fromkeys(order + more))
        # It may lie behind a module that could not be read.
        return [*order, home] if count == len(order) and home not in order else order

    def _is_followed(self, name: str, home: str) -> bool:
        """A build of C++ alone asks no registry about modules that it does not use."""
        if self._root.provides(name):
            return False
        if self._is_stand_in(home):
            return self._members.is_local(name) or _is_for_toolchains(name)
        # No module can depend on a root that has no name.
        return bool(home or self._root.module().name) or self._members.is_local(name)

    def _is_stand_in(self, home: str) -> bool:
        return self._root.namer().is_built_in(home) and home not in self._root.overrides()

    def _read(self, canonical: str, home: str) -> Module | None:
        """None if it would take a fetch, or a registry that is out of reach."""
        repository = self._root.namer().identify(canonical)
        if not isinstance(repository, ids.OfModule) or canonical == home:
            return self._members.module(canonical) or Module()
        if self._members.resolver.is_sealed(repository.name):
            return None
        try:
            return self._members.module(canonical) or Module()
        except UserError:
            if self._members.is_local(repository.name):
                raise
            return None

    def _is_at_hand(self, holder: str, home: str) -> bool:
        if holder in self._root.overrides() or holder == home:
            return True
        match self._root.namer().identify(holder):
            case ids.Main() | ids.BuiltIn():
                return True
            case ids.OfModule(name):
                if self._members.is_local(name):
                    return True
                # To load a stranger's packages may fetch what they load.
                is_worth_it = self._is_followed(name, home) and self._may_offer(holder, holder, home)
                return is_worth_it and self._members.resolver.is_in_place(name)
            case ids.OfRule(owner, name) if owner != home:
                call = (self._read(owner, home) or Module()).repositories.get(name)
                return bool(call and call.function in ("local_repository", "new_local_repository"))
        # The type's own module is the one to say where its tools come from.
        return self._members.owner(holder) == home and not self._is_stand_in(home)

    def _may_offer(self, owner: str, holder: str, home: str) -> bool:
        """Whether there is reason to think that `holder` has a toolchain of the type."""
        author = getattr(self._root.namer().identify(holder), "owner", holder)
        if self._is_stand_in(home):
            # Nearly every module depends on @rules_cc, so only names tell: `rules_x` has the tools of x.
            return _is_for_toolchains(owner) or _is_for_toolchains(author) or not author.startswith("rules_")
        module = self._read(author, home)
        of_module = self._root.namer().of_module
        return module is None or any(of_module(each.name) == home for each in module.dependencies.values())


def _is_for_toolchains(name: str) -> bool:
    return "toolchain" in name
