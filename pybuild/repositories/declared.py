"""The sources of repositories that a module file, WORKSPACE or an extension declares."""

from dataclasses import dataclass

from pybuild.api.label import Label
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
class Declaration(Source):
    """Stands for the source that it declares, and gives that one's errors their place."""

    services: Services
    graph: ModuleGraph
    name: str
    origin: Dependency | Declared

    def start(self) -> None:
        if isinstance(self.origin, Dependency):
            Module(self.services, self.graph, self.origin.name).start()
        elif fetched := _fetched(self.services, self.graph, self.name, self.origin):
            fetched.start()

    def provide(self) -> Provided:
        services, graph, origin = self.services, self.graph, self.origin
        if isinstance(origin, Declared):
            name, location = self.name, origin.call.location
        else:
            override = graph.root().overrides.get(origin.name)
            is_overridden = override and graph.members.resolver.is_overridden(origin.name)
            name, location = origin.name, override.location if override and is_overridden else origin.location
        try:
            if isinstance(origin, Declared):
                return _source_of(services, graph, name, origin).provide()
            return Module(services, graph, name).provide()
        except Cycle:
            raise UserError(f"@{name} needs one of its own files in order to be fetched", location) from None
        except UserError as error:
            if error.location and location and error.location != location:
                error = error.within(f"the repository @{name}", location)
            raise while_fetching(name, error).at(location) from None


@dataclass(frozen=True)
class Module(Source):
    services: Services
    graph: ModuleGraph
    name: str

    def start(self) -> None:
        Fetched(self.services, self.name, self.graph.members.resolver.recipe(self.name)).start()

    def provide(self) -> Provided:
        provided = Fetched(self.services, self.name, self.graph.members.resolver.recipe(self.name)).provide()
        if self.graph.members.resolver.module(self.name) is None:
            raise UserError(f"the module '{self.name}' has no MODULE.bazel in {provided.root}")
        return provided


@dataclass(frozen=True)
class Rule(Source):
    """A repository rule in Starlark."""

    services: Services
    graph: ModuleGraph
    name: str
    declared: Declared

    def provide(self) -> Provided:
        declared, call = self.declared, self.declared.call
        file = self.graph.parser(declared, self.name).parse(call.file)
        question = (file.starlark_str(), call.function, call.attributes, declared.owner, declared.package)
        outcome = self.services.records.outcome(
            f"repositories/{self.name}", f"@{self.name}", question, self._run
        )
        if outcome.result:
            file, function = outcome.result
            own = declared._replace(call=call._replace(file=file, function=function))
            return _source_of(self.services, self.graph, self.name, own).provide()
        return Provided(outcome.folder, stamp=outcome.stamp)

    def _run(self, folder: str) -> list[str] | None:
        """If the name only stands for a rule of pybuild's own, gives that rule's file and name instead."""
        # A rule whose record holds does not run, and this is slow to import.
        from pybuild.repositories.rules.repository_ctx import RepositoryContext

        services, call, parser = (
            self.services,
            self.declared.call,
            self.graph.parser(self.declared, self.name),
        )
        rule = _rule(services, parser.parse(call.file), call.function)
        if isinstance(rule.implementation, str):
            if not rule.file or not services.builtin.get(rule.file.repo_name):
                raise UserError(
                    f"the implementation of {rule.name} must be a function", Location(str(rule.file))
                )
            return [rule.file.starlark_str(), rule.name]
        values = rule.values(call.attributes, parser, f"{rule.name} '{self.name}'")
        if rule.local:
            services.records.depend_on_process()
        if rule.configure:
            services.records.depend_on_configuring()
        RepositoryContext(services, self.name, folder, values).run(rule.implementation, rule.environ)
        return None


def is_configure(services: Services, graph: ModuleGraph, name: str) -> bool:
    """Whether a rule with `configure = True` makes this repository."""
    declared = graph.origin(name)
    if not isinstance(declared, Declared) or not isinstance(
        _source_of(services, graph, name, declared), Rule
    ):
        return False
    return _rule(
        services, graph.parser(declared, name).parse(declared.call.file), declared.call.function
    ).configure


def _source_of(services: Services, graph: ModuleGraph, name: str, declared: Declared) -> Source:
    if fetched := _fetched(services, graph, name, declared):
        return fetched
    call, parser = declared.call, graph.parser(declared, name)
    file = parser.parse(call.file)
    if services.builtin.get(file.repo_name):
        rule = _rule(services, file, call.function)
        if isinstance(rule.implementation, str) and rule.file == file and rule.name == call.function:
            if rule.implementation not in PACKAGE_RULES:
                raise UserError(f"pybuild has no repository rule '{rule.implementation}'")
            values = rule.values(call.attributes, parser, f"{rule.name} '{name}'")
            return PACKAGE_RULES[rule.implementation](services, graph, name, values)
    return Rule(services, graph, name, declared)


def _fetched(services: Services, graph: ModuleGraph, name: str, declared: Declared) -> Fetched | None:
    """None unless the rule is `http_archive` or one of its kin."""
    parse = graph.parser(declared, name).parse
    if FETCHING_RULES.get(declared.call.function) != parse(declared.call.file).starlark_str():
        return None
    recipe = recipe_of(declared.call, services.workspace, lambda label: services.content(parse(label)))
    return Fetched(services, name, recipe, "archives")


def _rule(services: Services, file: Label, name: str) -> RepositoryRule:
    rule = services.definition(file, name)
    if not isinstance(rule, RepositoryRule):
        raise UserError(f"'{name}' of {file} is not a repository_rule")
    return rule
