"""Runs module extensions, each when one of its repositories is first needed."""

from collections.abc import Callable, Iterator
from typing import Any

import xxhash

from pybuild.api.label import LabelParser
from pybuild.api.repository_rule import ModuleExtension, RepositoryRule
from pybuild.errors import Location, UserError, did_you_mean
from pybuild.repositories.modules.declarations import Call, Declared, Extension, Usage
from pybuild.repositories.modules.declaring import Declarations
from pybuild.repositories.modules.members import Members
from pybuild.repositories.services import Services


class Extensions:
    def __init__(self, services: Services, graph: Members) -> None:
        self._services = services
        self._graph = graph
        self._engine = services.engine
        services.inputs |= {"users": self._users, "use": self._use}

    def result(self, extension: Extension) -> dict[str, Call]:
        """The repositories that it declares."""
        result: dict[str, Call] = self._engine.get(self._result, extension)
        return result

    def maker(self, host: str, name: str, repository: str) -> Extension:
        """The extension that the parts of a canonical name stand for. They do not say which file has it."""
        return self._find(host, name, repository)[0]

    def declaration(self, host: str, name: str, repository: str) -> Declared:
        extension, usage = self._find(host, name, repository)
        if usage.isolate:
            raise UserError("use_extension(isolate = True) is not supported", usage.location)
        try:
            made = self.result(extension)
        except UserError as error:
            raise error.within(str(extension), usage.location or Location("MODULE.bazel")) from None
        imports = (each.location for each in usage.imports.values() if each.name == repository)
        location = next(imports, usage.location)
        if repository not in made:
            listing = f"it makes {', '.join(sorted(made)[:10])}" if made else "it makes none"
            hint = did_you_mean(repository, made) or listing
            raise UserError(f"{extension} makes no repository '{repository}'", location, hint)
        return Declared(made[repository]._replace(location=location), host, extension.file.package)

    def _find(self, host: str, name: str, repository: str) -> tuple[Extension, Usage]:
        for modules in self._ever_more_modules():
            found = [
                (extension, usage)
                for module in modules
                for extension, usage in self._graph.usages(module)
                if (extension.file.repo_name, extension.name) == (host, name)
            ]
            importing = [
                (e, usage) for e, usage in found if repository in (i.name for i in usage.imports.values())
            ]
            fitting = importing or found
            # Another module may use an extension of the same name from another file.
            if not importing and (making := [each for each in found if repository in self.result(each[0])]):
                importing = fitting = making
            if len(files := sorted({str(extension.file) for extension, _ in importing})) > 1:
                raise UserError(
                    f"{' and '.join(files)} each have an extension '{name}' that makes '{repository}', "
                    "so the two repositories would have one canonical name",
                    importing[0][1].location,
                )
            if importing:
                return importing[0]
        if not fitting:
            raise UserError(f"no module uses an extension '{name}' of {f'@{host}' if host else 'the root'}")
        return fitting[0]

    def _ever_more_modules(self) -> Iterator[list[str]]:
        """Each step may cost more: nothing, a look at local folders, at registries, and a fetch."""
        resolver = self._graph.resolver
        yield [""]
        yield self._graph.modules(lambda name: resolver.local_folder(name) is not None)
        yield self._graph.modules(lambda name: not resolver.is_sealed(name))
        yield self._graph.modules()

    def _result(self, extension: Extension) -> dict[str, Call]:
        file = extension.file.starlark_str()
        name = f"extensions/{extension.canonical(xxhash.xxh32_hexdigest(file.encode()))}"
        outcome = self._services.records.outcome(
            name, str(extension), file, lambda folder: self._run(extension, folder)
        )
        return {name: Call(rule, attributes, None, file) for name, file, rule, attributes in outcome.result}

    def _run(self, extension: Extension, folder: str) -> list[list[Any]]:
        from pybuild.repositories.rules.module_ctx import ModuleContext, Use

        definition = self._services.definition(extension.file, extension.name)
        if not isinstance(definition, ModuleExtension):
            raise UserError(f"'{extension.name}' of {extension.file} is not a module_extension")
        question = (extension.file.starlark_str(), extension.name)

        def use_by(module: str) -> Use:
            name, version, tags, is_needed = self._engine.get(self._use, module, *question)
            return Use(module, name, version, self._checked(extension, definition, module, tags), is_needed)

        def uses() -> list[Use]:
            return [use_by(module) for module in self._engine.get(self._users, *question)]

        context = ModuleContext(
            self._services, f"extension {extension.name}", folder, definition, use_by(""), uses
        )
        declarations = _OfExtension()
        context.run(definition.implementation, definition.environ, declarations)
        calls = declarations.module.repositories
        return [[name, call.file, call.function, call.attributes] for name, call in calls.items()]

    def _checked(
        self, extension: Extension, definition: ModuleExtension, module: str, tags: list[Call]
    ) -> list[Call]:
        """The tags, each with all its attributes."""
        parser = LabelParser(module, "", self._graph.canonical_name)
        checked = []
        for position, tag in enumerate(tags):
            try:
                if tag.function not in definition.tag_classes:
                    hint = did_you_mean(tag.function, definition.tag_classes)
                    raise UserError(f"{extension} has no tag '{tag.function}'", hint=hint)
                values = definition.tag_classes[tag.function].values(
                    tag.attributes, parser, f"the tag '{tag.function}'"
                )
            except UserError as error:
                written = [tag for usage in self._usages(module, extension) for tag in usage.tags]
                raise error.at(written[position].location) from None
            checked.append(tag._replace(attributes=values))
        return checked

    def _usages(self, module: str, extension: Extension) -> list[Usage]:
        return [
            usage for used, usage in self._graph.usages(module) if used == extension and not usage.isolate
        ]

    def _users(self, file: str, name: str) -> list[str]:
        extension = Extension(_parse(file), name)
        return [module for module in self._graph.modules() if self._usages(module, extension)]

    def _use(self, canonical: str, file: str, name: str) -> tuple[str, str, list[Call], bool]:
        """All that an extension sees of a module. It has no locations, so moving a line runs nothing."""
        usages = self._usages(canonical, Extension(_parse(file), name))
        module = self._graph.module(canonical)
        if not usages or not module:
            return "", "", [], False
        tags = [tag._replace(location=None) for usage in usages for tag in usage.tags]
        return module.name, module.version, tags, any(not usage.dev_dependency for usage in usages)


_parse: Callable[[str], Any] = LabelParser("", "").parse


class _OfExtension(Declarations):
    def declare(self, rule: RepositoryRule, name: str, attributes: dict[str, Any]) -> None:
        if name in self.module.repositories:
            raise UserError(f"this extension has declared a repository '{name}' already")
        super().declare(rule, name, attributes)
