"""The sources of repositories that a module file, WORKSPACE or an extension declares."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pybuild.api.label import Label, LabelParser
from pybuild.api.repository_rule import RepositoryRule
from pybuild.engine.memo import Cycle
from pybuild.errors import Location, UserError
from pybuild.repositories.archives.fetch import Fetched
from pybuild.repositories.archives.recipe import recipe_of
from pybuild.repositories.modules.declarations import FETCHING_RULES, Declared, Dependency
from pybuild.repositories.modules.graph import ModuleGraph
from pybuild.repositories.modules.resolver import while_fetching
from pybuild.repositories.package_rules import PACKAGE_RULES
from pybuild.repositories.services import Services
from pybuild.repositories.source import Provided, Source


@dataclass(frozen=True)
class Module(Source):
    services: Services
    graph: ModuleGraph
    request: Dependency

    def start(self) -> None:
        self._fetched().start()

    def provide(self) -> Provided:
        name, resolver = self.request.name, self.graph.members.resolver
        override = self.graph.root().overrides.get(name)
        declaration = override if override and resolver.is_overridden(name) else self.request
        with _declared_at(name, declaration.location):
            provided = self._fetched().provide()
            if resolver.module(name) is None:
                raise UserError(f"the module '{name}' has no MODULE.bazel in {provided.root}")
            return provided

    def _fetched(self) -> Fetched:
        name = self.request.name
        return Fetched(self.services, name, self.graph.members.resolver.recipe(name))


@dataclass(frozen=True)
class Rule(Source):
    """A call of a repository rule: one in Starlark, or one of pybuild's own."""

    services: Services
    graph: ModuleGraph
    name: str
    declared: Declared

    def start(self) -> None:
        if fetched := self._fetched():
            fetched.start()

    def provide(self) -> Provided:
        declared, call = self.declared, self.declared.call
        with _declared_at(self.name, call.location):
            if own := self._fetched() or self._package_rule():
                return own.provide()
            file = self._file.starlark_str()
            question = (file, call.function, call.attributes, declared.owner, declared.package)
            outcome = self.services.records.outcome(
                f"repositories/{self.name}", f"@{self.name}", question, self._run
            )
        if outcome.result:
            file, function = outcome.result
            call = call._replace(file=file, function=function)
            return replace(self, declared=declared._replace(call=call)).provide()
        return Provided(outcome.folder, stamp=outcome.stamp)

    def is_configure(self) -> bool:
        return not self._fetched() and self._rule().configure

    @property
    def _parser(self) -> LabelParser:
        return self.graph.parser(self.declared, self.name)

    @property
    def _file(self) -> Label:
        return self._parser.parse(self.declared.call.file)

    def _rule(self) -> RepositoryRule:
        rule = self.services.definition(self._file, self.declared.call.function)
        if not isinstance(rule, RepositoryRule):
            raise UserError(f"'{self.declared.call.function}' of {self._file} is not a repository_rule")
        return rule

    def _values(self, rule: RepositoryRule) -> dict[str, object]:
        return rule.values(self.declared.call.attributes, self._parser, f"{rule.name} '{self.name}'")

    def _fetched(self) -> Fetched | None:
        """None unless the rule is `http_archive` or one of its kin."""
        services, call = self.services, self.declared.call
        if FETCHING_RULES.get(call.function) != self._file.starlark_str():
            return None
        recipe = recipe_of(call, services.workspace, lambda text: services.content(self._parser.parse(text)))
        return Fetched(services, self.name, recipe, "archives")

    def _package_rule(self) -> Source | None:
        """None unless the call names, where it is defined, a rule that is written in Python."""
        if self._file.repo_name not in self.services.builtin:
            return None
        rule, called = self._rule(), (self._file, self.declared.call.function)
        if not isinstance(rule.implementation, str) or (rule.file, rule.name) != called:
            return None
        if rule.implementation not in PACKAGE_RULES:
            raise UserError(f"pybuild has no repository rule '{rule.implementation}'")
        return PACKAGE_RULES[rule.implementation](self.services, self.graph, self.name, self._values(rule))

    def _run(self, folder: str) -> list[str] | None:
        """If the name only stands for a rule of pybuild's own, gives that rule's file and name instead."""
        # A rule whose record holds does not run, and this is slow to import.
        from pybuild.repositories.rules.repository_ctx import RepositoryContext

        services, rule = self.services, self._rule()
        if isinstance(rule.implementation, str):
            if not rule.file or rule.file.repo_name not in services.builtin:
                raise UserError(
                    f"the implementation of {rule.name} must be a function", Location(str(rule.file))
                )
            return [rule.file.starlark_str(), rule.name]
        values = self._values(rule)
        if rule.local:
            services.records.depend_on_process()
        else:
            services.about_to_fetch(self.name)
        if rule.configure:
            services.records.depend_on_configuring()
        context = RepositoryContext(services, self.name, folder, values, self.graph.is_declared)
        context.run(rule.implementation, rule.environ)
        services.records.has_unsteady_rule |= rule.local and not context.has_only_written()
        return None


def is_configure(services: Services, graph: ModuleGraph, name: str) -> bool:
    """Whether a rule with `configure = True` makes this repository."""
    declared = graph.origin(name)
    return isinstance(declared, Declared) and Rule(services, graph, name, declared).is_configure()


@contextlib.contextmanager
def _declared_at(name: str, location: Location | None) -> Iterator[None]:
    """Gives the errors of a repository's source their place."""
    try:
        yield
    except Cycle:
        raise UserError(f"@{name} needs one of its own files in order to be fetched", location) from None
    except UserError as error:
        if error.location and location and error.location != location:
            error = error.within(f"the repository @{name}", location)
        raise while_fetching(name, error).at(location) from None
