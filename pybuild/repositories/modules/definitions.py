"""Writes, as Starlark, the call that makes a repository, and the uses of a module extension."""

import json
from collections.abc import Iterator, Mapping

from pybuild.api.label import Label, LabelParser
from pybuild.api.repository_rule import RepositoryRule
from pybuild.repositories import ids
from pybuild.repositories.archives.logins import without_logins
from pybuild.repositories.modules.declarations import (
    FETCHING_RULES,
    Call,
    Declared,
    Dependency,
    Extension,
    Usage,
)
from pybuild.repositories.modules.inspection import Inspection, Key, bad_argument
from pybuild.repositories.services import Services
from pybuild.repositories.source import Local

_RULES_OF_OVERRIDES = {
    "archive_override": "http_archive",
    "git_override": "git_repository",
    "local_path_override": "local_repository",
}
# Those attributes of the rules that are written in Python.
_LABELS = ("build_file", "files", "patches", "workspace_file")


def of_repository(modules: Inspection, services: Services, canonical: str) -> str:
    """It fetches nothing but what has the repository's rule or extension."""
    graph = modules.graph
    if not canonical:
        raise bad_argument("the main repository has no definition")
    origin, is_given = graph.origin(canonical), canonical in graph.overrides()
    attributes: dict[str, object] = {"name": canonical}
    match origin:
        case Local() if is_given:
            origin = Declared(_call("local_repository", {"path": origin.root}), "")
        case Dependency():
            origin = Declared(_call_of_module(modules, origin), "")
        case Declared():
            attributes["_original_name"] = ids.own_name(canonical)
        case _:
            return "# It is built into pybuild.\n"
    call, parser = origin.call, graph.parser(origin, canonical)
    file = parser.parse(call.file)
    given = {name: value for name, value in call.attributes.items() if value is not None}
    if FETCHING_RULES.get(call.function) == file.starlark_str():
        attributes |= {
            name: _labels(value, parser) if name in _LABELS else value for name, value in given.items()
        }
    elif isinstance(rule := services.definition(file, call.function), RepositoryRule):
        values = rule.values(given, parser, f"{call.function} '{canonical}'")
        attributes |= {name: values[name] for name in given}
    else:
        attributes |= given
    lines = "".join(f"  {name} = {_literal(value)},\n" for name, value in attributes.items())
    return without_logins(f'load("{file.starlark_str()}", "{call.function}")\n{call.function}(\n{lines})\n')


def of_extension(modules: Inspection, extension: Extension, shown: list[Key]) -> str:
    """It runs the extension. Only the uses of the `shown` modules are listed."""
    keys = {modules.canonical(key): key for key in modules.used}
    nearest_first = map(keys.__getitem__, modules.graph.members.modules())
    uses = {key: usages for key in nearest_first if (usages := _usages(modules, key, extension))}
    title = f"{extension.file.starlark_str()}%{extension.name}"
    if not uses:
        raise bad_argument(f"no module uses the extension {title}")
    importers: dict[str, list[str]] = {name: [] for name in modules.graph.made_by(extension)}
    for key, usages in uses.items():
        for name in {each.name for usage in usages for each in usage.imports.values()} & importers.keys():
            importers[name].append(str(key))
    lines = [f"## {title}:", "", "Fetched repositories:"]
    for name in sorted(importers, key=lambda name: (not importers[name], name)):
        by = ", ".join(sorted(importers[name]))
        lines.append(f"  - {name} (imported by {by})" if by else f"  - {name}")
    for key in (key for key in uses if key in shown):
        lines += ("", *_use(key, extension.name, uses[key]))
    return without_logins("\n".join([*lines, ""]))


def _usages(modules: Inspection, key: Key, extension: Extension) -> list[Usage]:
    usages = modules.graph.members.names(modules.canonical(key)).usages
    return [usage for used, usage in usages if used == extension]


def _use(key: Key, name: str, usages: list[Usage]) -> Iterator[str]:
    place = usages[0].location
    yield f"## Usage in {key}" + (f" from {place.file}:{place.line}" if place else "")
    for tag in sorted((tag for usage in usages for tag in usage.tags), key=lambda tag: tag.position):
        arguments = (f"{attribute}={_literal(value)}" for attribute, value in tag.attributes.items())
        yield f"{name}.{tag.function}({', '.join(arguments)})"
    yield from ("use_repo(", f"  {name},")
    for ours, theirs in (each for usage in usages for each in usage.imports.items()):
        yield f'  "{ours}",' if ours == theirs.name else f'  {ours}="{theirs.name}",'
    yield ")"


def _call_of_module(modules: Inspection, request: Dependency) -> Call:
    resolver, override = modules.graph.members.resolver, modules.graph.root().overrides.get(request.name)
    if override and override.function in _RULES_OF_OVERRIDES:
        return _call(_RULES_OF_OVERRIDES[override.function], override.attributes)
    rule, attributes = resolver.published_source(request.name)
    changes = (
        {name: value for name, value in override.attributes.items() if "patch" in name} if override else {}
    )
    return _call(rule, attributes | changes)


def _call(rule: str, attributes: Mapping[str, object]) -> Call:
    return Call(rule, attributes, None, FETCHING_RULES[rule])


def _labels(value: object, parser: LabelParser) -> object:
    if isinstance(value, dict):
        return {key: _labels(item, parser) for key, item in value.items()}
    if isinstance(value, list):
        return [_labels(item, parser) for item in value]
    return parser.parse(value) if isinstance(value, str) else value


def _literal(value: object) -> str:
    if isinstance(value, Label):
        return f'Label("{value.starlark_str().removeprefix("" if value.repo_name else "@@")}")'
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
