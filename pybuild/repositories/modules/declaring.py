"""Collects the repositories that an extension, or a WORKSPACE file and its macros, declare."""

from collections.abc import Callable
from typing import Any

from pybuild.api.label import LabelParser
from pybuild.api.repository_rule import RepositoryRule
from pybuild.errors import Location, UserError
from pybuild.repositories.modules.declarations import (
    FETCHING_RULES,
    Call,
    Module,
    checked_repository_name,
    plain,
)
from pybuild.starlark.signatures import call_checked


class Declarations:
    # The methods that Starlark can call through `native`.
    functions: tuple[str, ...] = ("existing_rule", "existing_rules")

    def __init__(self, caller: Callable[[], Location | None] = lambda: None) -> None:
        self.module = Module()
        self._caller = caller

    def declare(self, rule: RepositoryRule, name: str, attributes: dict[str, Any]) -> None:
        assert rule.file is not None
        file = rule.file.starlark_str()
        if FETCHING_RULES.get(rule.name) != file:
            # Labels are read later, but any other mistake is best shown at the call.
            own = {key: value for key, value in attributes.items() if key != "repo_mapping"}
            rule.values(own, LabelParser("", ""), f"{rule.name} '{name}'")
        self.add(name, rule.name, attributes, file)

    def add(self, name: str, rule: str, attributes: dict[str, Any], file: str) -> None:
        call = Call(rule, plain(attributes), self._caller(), file)
        self.module.repositories[checked_repository_name(name)] = call

    def native(self, function: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if function not in self.functions:
            raise UserError(f"native.{function}() cannot be called while repositories are declared here")
        return call_checked(function, getattr(self, function), list(args), kwargs)

    def known(self) -> dict[str, Call]:
        return self.module.repositories

    def existing_rule(self, name: str) -> dict[str, Any] | None:
        call = self.known().get(name)
        return call and {**call.attributes, "name": name, "kind": call.function}

    def existing_rules(self) -> dict[str, Any]:
        return {name: self.existing_rule(name) for name in self.known()}
