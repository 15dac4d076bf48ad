"""Makes the folder of a repository that is a module, or that a rule declares."""

import contextlib
from collections.abc import Callable

from pybuild.api.label import Label, LabelParser
from pybuild.api.repository_rule import RepositoryRule
from pybuild.engine.memo import Cycle
from pybuild.errors import Location, UserError
from pybuild.repositories.archives.recipe import Recipe, recipe_of
from pybuild.repositories.modules.declarations import FETCHING_RULES, Declared, Dependency
from pybuild.repositories.modules.graph import ModuleGraph
from pybuild.repositories.modules.resolver import while_fetching
from pybuild.repositories.provided import Provided, Request
from pybuild.repositories.services import Services


class Maker:
    def __init__(self, services: Services, graph: ModuleGraph) -> None:
        self._services = services
        self._graph = graph

    def start(self, canonical: str) -> None:
        """Begins a download that is sure to be needed. Whatever is wrong is said when it is."""
        with contextlib.suppress(UserError):
            origin = self._graph.origin(canonical)
            if isinstance(origin, Dependency):
                self._services.fetches.start(origin.name, self._graph.members.resolver.recipe(origin.name))
            elif isinstance(origin, Declared) and (recipe := self._recipe(canonical, origin)):
                self._services.fetches.start(canonical, recipe)

    def make(self, canonical: str, origin: Dependency | Declared) -> Provided:
        if isinstance(origin, Declared):
            name, location = canonical, origin.call.location
        else:
            override = self._graph.root().overrides.get(origin.name)
            is_overridden = override and self._graph.members.resolver.is_overridden(origin.name)
            name, location = origin.name, override.location if override and is_overridden else origin.location
        try:
            return self._declared(name, origin) if isinstance(origin, Declared) else self._module(name)
        except Cycle:
            raise UserError(f"@{name} needs one of its own files in order to be fetched", location) from None
        except UserError as error:
            if error.location and location and error.location != location:
                error = error.within(f"the repository @{name}", location)
            raise while_fetching(name, error).at(location) from None

    def _module(self, name: str) -> Provided:
        resolver = self._graph.members.resolver
        provided = self._services.fetches.provide(name, resolver.recipe(name))
        if resolver.module(name) is None:
            raise UserError(f"the module '{name}' has no MODULE.bazel in {provided.root}")
        return provided

    def _recipe(self, canonical: str, declared: Declared) -> Recipe | None:
        """None unless the rule is `http_archive` or one of its kin."""
        parse = self._graph.parser(declared, canonical).parse
        if FETCHING_RULES.get(declared.call.function) != parse(declared.call.file).starlark_str():
            return None
        services = self._services
        return recipe_of(declared.call, services.workspace, lambda label: services.content(parse(label)))

    def _declared(self, canonical: str, declared: Declared) -> Provided:
        services, call = self._services, declared.call
        if recipe := self._recipe(canonical, declared):
            return services.fetches.provide(canonical, recipe)
        parser = self._graph.parser(declared, canonical)
        file = parser.parse(call.file)
        if services.builtin.get(file.repo_name):
            rule = self._rule(file, call.function)
            if isinstance(rule.implementation, str) and rule.file == file and rule.name == call.function:
                values = rule.values(call.attributes, parser, f"{rule.name} '{canonical}'")
                return self._run_python(services.python_rule(rule.implementation), canonical, values)
        question = (file.starlark_str(), call.function, call.attributes, declared.owner, declared.package)
        outcome = services.records.outcome(
            f"repositories/{canonical}",
            question,
            lambda folder: self._run(canonical, declared, parser, folder),
        )
        if outcome.result:
            file, function = outcome.result
            return self._declared(
                canonical, declared._replace(call=call._replace(file=file, function=function))
            )
        return Provided(outcome.folder)

    def _rule(self, file: Label, name: str) -> RepositoryRule:
        rule = self._services.definition(file, name)
        if not isinstance(rule, RepositoryRule):
            raise UserError(f"'{name}' of {file} is not a repository_rule")
        return rule

    def _run(self, canonical: str, declared: Declared, parser: LabelParser, folder: str) -> list[str] | None:
        """If the name only stands for a rule of pybuild's own, gives that rule's file and name instead."""
        from pybuild.repositories.rules.repository_ctx import RepositoryContext

        services, call = self._services, declared.call
        rule = self._rule(parser.parse(call.file), call.function)
        if isinstance(rule.implementation, str):
            if not rule.file or not services.builtin.get(rule.file.repo_name):
                raise UserError(
                    f"the implementation of {rule.name} must be a function", Location(str(rule.file))
                )
            return [rule.file.starlark_str(), rule.name]
        values = rule.values(call.attributes, parser, f"{rule.name} '{canonical}'")
        RepositoryContext(services, canonical, folder, values).run(rule.implementation, rule.environ)
        return None

    def _run_python(
        self, function: Callable[[Request], Provided], canonical: str, values: dict[str, object]
    ) -> Provided:
        return self._services.watched(function(Request(canonical, values, self._services, self._graph)))
