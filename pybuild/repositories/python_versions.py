"""The versions of Python that MODULE.bazel asks for.

The tags are read here and not by their extension, which runs only if one of its repositories is used.
"""

import re

from pybuild.api.label import LabelParser
from pybuild.errors import UserError, did_you_mean
from pybuild.repositories.conda.lock import LOCK_FILE
from pybuild.repositories.modules.declarations import Call
from pybuild.repositories.modules.graph import ModuleGraph
from pybuild.repositories.services import Services
from pybuild.repositories.toolchain.pins import WORKSPACE_PIN, default_pin_file
from pybuild.repositories.toolchain.python import Asked, Pythons, minor_of

# The last two of `toolchain` are about how Bazel installs an interpreter and measures coverage.
_TAGS = {
    "toolchain": ("python_version", "is_default", "ignore_root_user_error", "configure_coverage_tool"),
    "defaults": ("python_version", "python_version_env", "python_version_file"),
}


def pythons_of(services: Services, graph: ModuleGraph) -> Pythons:
    """As in rules_python, only the root module chooses."""
    pythons: Pythons = services.engine.get(_pythons, services, graph)
    return pythons


def _pythons(services: Services, graph: ModuleGraph) -> Pythons:
    toolchains, defaults, hubs = _asked_by(services, graph, "")
    asked: dict[str, Asked] = {}
    for each in (*toolchains, *defaults):
        earlier = asked.setdefault(minor_of(each.version), each)
        if f"{each.version}.".startswith(f"{earlier.version}."):
            asked[minor_of(each.version)] = each
        elif not f"{earlier.version}.".startswith(f"{each.version}."):
            message = f"Python {each.version} and {earlier.version} cannot both be used: choose one"
            raise UserError(message, each.location)
    for each in hubs:
        asked.setdefault(minor_of(each.version), each)
    default = _default(toolchains, defaults, hubs)

    pin_file, lock_file = (f"{services.workspace}/{name}" for name in (WORKSPACE_PIN, LOCK_FILE))
    pin_files = [pin_file, default_pin_file(f"{services.builtin['pybuild']}/rules")]
    services.files.status(lock_file)
    present = [path for path in pin_files if services.files.status(path)]
    return Pythons(asked, minor_of(default.version) if default else "", present, lock_file)


def passed_over(services: Services, graph: ModuleGraph, module: str) -> UserError | None:
    """Says so if a module that is not the root would have chosen another Python."""
    toolchains, defaults, _ = _asked_by(services, graph, module, strict=False)
    wanted = _default(toolchains, defaults, [])
    if wanted is None or minor_of(wanted.version) == (default := pythons_of(services, graph).default):
        return None
    message = f"@{module} asks for Python {wanted.version}, and gets {default}, since the root module chooses"
    return UserError(message, wanted.location)


def _default(toolchains: list[Asked], defaults: list[Asked], hubs: list[Asked]) -> Asked | None:
    if defaults:
        other = next(
            (each for each in defaults if minor_of(each.version) != minor_of(defaults[0].version)), None
        )
        if other:
            raise UserError(
                f"Python {defaults[0].version} and {other.version} are both the default", other.location
            )
        return defaults[0]
    candidates = toolchains or hubs
    return candidates[0] if len({minor_of(each.version) for each in candidates}) == 1 else None


def _asked_by(
    services: Services, graph: ModuleGraph, module: str, strict: bool = True
) -> tuple[list[Asked], list[Asked], list[Asked]]:
    """The versions of a module's toolchains, those that it calls the default, and those of its hubs."""
    toolchains, defaults, from_variables = [], [], []
    for tag in graph.members.tags(module, "rules_python", "python"):
        try:
            _check(tag)
            if "python_version_env" in tag.attributes:
                from_variables += _from_variable(services, tag) if strict else []
                if len(tag.attributes) == 1:
                    continue
            asked = _version(services, graph, module, tag)
        except UserError as error:
            if strict:
                raise error.at(tag.location) from None
            continue
        if tag.function == "toolchain":
            toolchains.append(asked)
        if tag.function == "defaults" or tag.attributes.get("is_default"):
            defaults.append(asked)
    parses = [
        tag for tag in graph.members.tags(module, "rules_python", "pip") if tag.function == "parse" and strict
    ]
    return toolchains, from_variables or defaults, [_version(services, graph, module, tag) for tag in parses]


def _check(tag: Call) -> None:
    if tag.function not in _TAGS:
        advice = did_you_mean(tag.function, _TAGS) or "interpreters come from conda-forge"
        raise UserError(f"python.{tag.function} is not supported", hint=advice)
    for name in tag.attributes:
        if name not in _TAGS[tag.function]:
            hint = did_you_mean(name, _TAGS[tag.function])
            raise UserError(f"python.{tag.function} does not support the attribute '{name}'", hint=hint)


def _version(services: Services, graph: ModuleGraph, module: str, tag: Call) -> Asked:
    version: object = tag.attributes.get("python_version")
    if label := tag.attributes.get("python_version_file"):
        file = LabelParser(module, "", graph.canonical_name).parse(str(label))
        version = services.content(file).decode("utf-8-sig", errors="replace").strip()
    return _checked(version, "python_version", tag)


def _from_variable(services: Services, tag: Call) -> list[Asked]:
    name = str(tag.attributes["python_version_env"])
    version = services.variable(name)
    return [_checked(version, f"the variable {name}", tag)] if version else []


def _checked(version: object, origin: str, tag: Call) -> Asked:
    if not isinstance(version, str) or not re.fullmatch(r"3\.\d+(\.\d+)?", version):
        raise UserError(f'{origin} must be like "3.12" or "3.12.4", not {version!r}', tag.location)
    return Asked(version, tag.location)
