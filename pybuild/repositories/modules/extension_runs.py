"""Runs a module extension on the tags that modules give it, unless its record still holds."""

import functools
from typing import Any

import xxhash

from pybuild.api.label import LabelParser
from pybuild.api.repository_rule import ModuleExtension, RepositoryRule
from pybuild.engine.memo import function_of, memoized
from pybuild.errors import UserError
from pybuild.repositories.modules.declarations import Call, Extension, Usage
from pybuild.repositories.modules.declaring import Declarations
from pybuild.repositories.modules.members import Members
from pybuild.repositories.services import Services


class ExtensionRuns:
    def __init__(self, services: Services, members: Members) -> None:
        self._services = services
        self._engine = services.engine
        self._members = members
        # Being facts, they take the extension's file and name as plain text.
        self._facts = {"users": function_of(self._users), "use": function_of(self._use)}

    @memoized
    def result(self, extension: Extension) -> dict[str, Call]:
        """The repositories that it declares."""
        file = extension.file.starlark_str()
        home = f"extensions/{extension.canonical(xxhash.xxh32_hexdigest(file.encode()))}"
        run = functools.partial(self._run, extension)
        declared = self._services.records.outcome(home, str(extension), file, run, self._facts).result
        return {name: Call(rule, attributes, None, bzl) for name, bzl, rule, attributes in declared}

    def _run(self, extension: Extension, folder: str) -> list[list[Any]]:
        from pybuild.repositories.rules.module_ctx import BazelModule, ModuleContext  # For start-up time.

        definition = self._services.definition(extension.file, extension.name)
        if not isinstance(definition, ModuleExtension):
            raise UserError(f"'{extension.name}' of {extension.file} is not a module_extension")
        asked = extension.file.starlark_str(), extension.name

        def module(canonical: str) -> BazelModule:
            name, version, tags, is_needed = self._use(canonical, *asked)
            parser, checked = LabelParser(canonical, "", self._members.canonical_name), list[Call]()
            try:
                for tag in tags:
                    values = definition.values_of_tag(tag.function, tag.attributes, parser, str(extension))
                    checked.append(tag._replace(attributes=values))
            except UserError as error:
                written = _tags_of(self._usages(canonical, *asked))
                raise error.at(written[len(checked)].location) from None
            return BazelModule(name, version, not canonical, is_needed, definition.tag_classes, checked)

        def modules() -> list[BazelModule]:
            return [module(canonical) for canonical in self._users(*asked)]

        context = ModuleContext(self._services, f"extension {extension.name}", folder, module(""), modules)
        declarations = _OfExtension()
        context.run(definition.implementation, definition.environ, declarations)
        calls = declarations.module.repositories
        return [[name, call.file, call.function, call.attributes] for name, call in calls.items()]

    @memoized
    def _users(self, file: str, name: str) -> list[str]:
        return [module for module in self._members.modules() if self._usages(module, file, name)]

    @memoized
    def _use(self, canonical: str, file: str, name: str) -> tuple[str, str, list[Call], bool]:
        """All that an extension sees of a module. It has no locations, so moving a line runs nothing."""
        usages, module = self._usages(canonical, file, name), self._members.module(canonical)
        if not usages or not module:
            return "", "", [], False
        tags = [tag._replace(location=None, position=0) for tag in _tags_of(usages)]
        return module.name, module.version, tags, any(not usage.dev_dependency for usage in usages)

    def _usages(self, module: str, file: str, name: str) -> list[Usage]:
        extension = Extension(LabelParser("", "").parse(file), name)
        return [
            usage
            for used, usage in self._members.names(module).usages
            if used == extension and not usage.isolate
        ]


def _tags_of(usages: list[Usage]) -> list[Call]:
    """In the order of the file, whichever `use_extension` each was given through."""
    return sorted((tag for usage in usages for tag in usage.tags), key=lambda tag: tag.position)


class _OfExtension(Declarations):
    def declare(self, rule: RepositoryRule, name: str, attributes: dict[str, Any]) -> None:
        if name in self.module.repositories:
            raise UserError(f"this extension has declared a repository '{name}' already")
        super().declare(rule, name, attributes)
