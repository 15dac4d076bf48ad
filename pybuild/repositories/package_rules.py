"""The sources that install packages: toolchains, `conda_repository`, `pip.parse`, and Python's own."""

import functools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from pybuild.api.label import Label, LabelParser
from pybuild.errors import UserError
from pybuild.repositories import ids
from pybuild.repositories.build_file import CONDITION, chosen_alias, constants, literal, rule, without_files
from pybuild.repositories.conda import lock
from pybuild.repositories.conda.hardware import checked_hardware
from pybuild.repositories.conda.package import CHANNEL_NAME, MIRROR_VARIABLE
from pybuild.repositories.modules.declarations import Declared
from pybuild.repositories.modules.graph import ModuleGraph
from pybuild.repositories.python_versions import pythons_of
from pybuild.repositories.services import Services
from pybuild.repositories.source import Provided, Source
from pybuild.repositories.toolchain import repositories as toolchains
from pybuild.repositories.toolchain.llvm_project import with_interface
from pybuild.repositories.toolchain.own_llvm import own_llvm
from pybuild.repositories.toolchain.pins import WORKSPACE_PIN
from pybuild.repositories.toolchain.python import Pythons, repository_of

if TYPE_CHECKING:
    from pybuild.repositories.pypi.requirements import Requirements

_CONDA_RULE = Label("pybuild", "rules", "packages.bzl"), "conda_repository"
_CHOICE = """\
load("@@pybuild//rules/python:interpreter.bzl", "interpreter")
load("@@pybuild//rules/python:version.bzl", "python_version_settings")

package(default_visibility = ["//visibility:public"])

python_version_settings({default}, {versions})
"""


class _Parse(NamedTuple):
    """One `pip.parse`."""

    requirements_file: str
    pip_arguments: tuple[str, ...] = ()
    may_build: bool = True


@dataclass(frozen=True)
class Toolchain(Source):
    """@llvm and its kin."""

    services: Services
    graph: ModuleGraph
    name: str

    def provide(self) -> Provided:
        services = self.services
        if self.name == "python":
            pythons = pythons_of(services, self.graph)
            return services.watched(_interpreter("python", pythons.default, pythons, services))
        pin_file = f"{services.workspace}/{WORKSPACE_PIN}"
        provided = toolchains.provide(
            self.name,
            f"{services.builtin['pybuild']}/rules",
            services.fetching,
            pin_file if services.files.status(pin_file) else None,
            own_llvm(services, self.graph) if self.name in ("llvm", "mlir") else None,
        )
        if self.name == "mlir" and services.option("prebuilt_llvm_project"):
            provided = with_interface(provided)
        return services.watched(provided)


@dataclass(frozen=True)
class PackageRule(Source):
    """A call of a rule whose implementation is in this file."""

    services: Services
    graph: ModuleGraph
    # The canonical name, which an Installation must have too.
    name: str
    # Every attribute that the rule's definition lists, checked, with defaults filled in and labels parsed.
    attributes: Mapping[str, Any]


class _Conda(PackageRule):
    def provide(self) -> Provided:
        # Most workspaces have none, and it is slow to import.
        from pybuild.repositories.conda import repository as conda

        pythons = pythons_of(self.services, self.graph)
        wanted = _conda_request(self.name, self.attributes, pythons, self.graph)
        if warning := lock.other_python_warning(pythons.lock_file, wanted):
            self.services.events.warning(warning)
        provided = conda.provide(wanted, pythons.lock_file, self.services.fetching, self._pkgconf)
        return self.services.watched(provided)

    def _pkgconf(self) -> str:
        return f"{Toolchain(self.services, self.graph, 'pkgconf').provide().root}/bin/pkgconf"


class _Wheels(PackageRule):
    def provide(self) -> Provided:
        services, given = self.services, self.attributes
        if given["problem"]:
            raise UserError(given["problem"])

        def parse(version: str) -> _Parse:
            path = services.path(LabelParser("", "").parse(given["requirements"][version]))
            return _Parse(path, tuple(given["pip_arguments"][version]), version not in given["download_only"])

        return services.watched(
            _hub_or_wheel(self, {version: parse(version) for version in given["requirements"]})
        )


class _Python(PackageRule):
    def provide(self) -> Provided:
        services, what = self.services, self.attributes["what"]
        pythons = pythons_of(services, self.graph)
        if what == "pythons":
            provided = without_files(
                {"BUILD": _choice_of_python(pythons, self.graph)}, services.option("cache_dir")
            )
        elif what == "versions":
            provided = without_files(_version_files(pythons), services.option("cache_dir"))
        elif what.startswith("environment_"):
            raise UserError("a Python environment exists only while a program that has it is analyzed")
        elif what == "pytest":
            pinned = _Parse(f"{services.builtin['pybuild']}/rules/python/pytest-requirements.txt")
            provided = _hub_or_wheel(self, dict.fromkeys(pythons.versions, pinned))
        else:
            provided = _interpreter(
                self.name, what.removeprefix("python_").replace("_", "."), pythons, services
            )
        files = dict(provided.overlay)
        for path, text in self.attributes["more_text"].items():
            files[path] = files.get(path, "") + text
        return services.watched(provided._replace(overlay=files))


# By the string that `repository_rule` is given in place of a function.
PACKAGE_RULES: dict[str, type[PackageRule]] = {
    "conda_repository": _Conda,
    "pip_hub": _Wheels,
    "python_repository": _Python,
}


def _interpreter(name: str, minor: str, pythons: Pythons, services: Services) -> Provided:
    build_file = f"{services.builtin['pybuild']}/rules/toolchains/python.BUILD"
    return toolchains.provide_pinned(name, pythons.pin(minor), build_file, services.fetching)


def requests_to_lock(
    services: Services, graph: ModuleGraph, named: Iterable[str], known: Iterable[str]
) -> list[lock.Request]:
    """The root's, those `named` on the command line, and those `known` to the lock that still exist."""
    pythons = pythons_of(services, graph)
    names = [graph.canonical_name(name, "") for name in graph.root().repositories]
    declared = {name: _conda_call(graph, name) for name in names}
    for name in set(known) - declared.keys():
        declared[name] = _conda_call_if_any(graph, name)
    for text in named:
        name = text[2:] if text.startswith("@@") else graph.canonical_name(text.removeprefix("@"), "")
        declared[name] = _conda_call(graph, name)
        if not declared[name]:
            raise UserError(f"{text} is not a conda_repository")

    requests = pythons.requests()
    for name, origin in sorted(declared.items()):
        if origin:
            try:
                definition = services.definition(*_CONDA_RULE)
                values = definition.values(
                    origin.call.attributes, graph.parser(origin, name), f"{definition.name} '{name}'"
                )
                requests.append(
                    _conda_request(name, values, pythons, graph)._replace(location=origin.call.location)
                )
            except UserError as error:
                raise error.at(origin.call.location) from None
    return requests


def _conda_call(graph: ModuleGraph, name: str) -> Declared | None:
    origin = graph.origin(name)
    return origin if isinstance(origin, Declared) and origin.call.function == _CONDA_RULE[1] else None


def _conda_call_if_any(graph: ModuleGraph, name: str) -> Declared | None:
    repository = graph.identify(name)
    if isinstance(repository, ids.OfRule | ids.OfExtension) and repository.owner:
        # A registry that cannot be read must not be taken for a module that is gone.
        graph.members.modules()
    try:
        return _conda_call(graph, name)
    except UserError:
        return None


def _conda_request(
    name: str, attributes: Mapping[str, Any], pythons: Pythons, graph: ModuleGraph
) -> lock.Request:
    specs, channels = (
        tuple(" ".join(spec.split()) for spec in attributes["packages"]),
        tuple(attributes["channels"]),
    )
    for spec in specs:
        if "/" in spec or "::" in spec:
            raise UserError(
                f"the package {spec!r} names its place, and a lock holds no address", hint="use `channels`"
            )
    for channel in channels:
        if not CHANNEL_NAME.fullmatch(channel):
            hint = f"{MIRROR_VARIABLE} says where the channels are"
            raise UserError(f"{channel!r} is not the name of a channel", hint=hint)
    is_roots = any(graph.canonical_name(each, "") == name for each in graph.root().repositories)
    command = "pybuild lock" if is_roots else f"pybuild lock @@{name}"
    hardware = checked_hardware(attributes["cuda"], attributes["archspec"])
    runtime = pythons.runtime(pythons.default)
    return lock.Request(name, f"@{name}", specs, channels, runtime, None, command, hardware)


def _choice_of_python(pythons: Pythons, graph: ModuleGraph) -> str:
    """A BUILD file whose `interpreter` follows the flag. It names only the workspace's versions."""
    text = _CHOICE.format(default=literal(pythons.default), versions=literal(pythons.versions))
    interpreters = {minor: f"@@{repository_of(minor)}//:interpreter" for minor in pythons.versions}
    interpreters[pythons.default] = "@@python//:interpreter"
    if "python" in graph.overrides():
        # A folder of the user's needs only the label `python`.
        text += rule("interpreter", name="overriding", program="@@python//:python", version=pythons.default)
        interpreters[pythons.default] = ":overriding"
    return text + chosen_alias(
        "interpreter", {CONDITION.format(each): to for each, to in interpreters.items()}
    )


def _version_files(pythons: Pythons) -> dict[str, str]:
    full = pythons.full_versions()
    values = {
        "DEFAULT_PYTHON_VERSION": pythons.default,
        "MINOR_MAPPING": full,
        "PYTHON_VERSIONS": list(full.values()),
    }
    return {"BUILD": "", "versions.bzl": constants(values)}


def _hub_or_wheel(request: PackageRule, parses: Mapping[str, _Parse]) -> Provided:
    """A wheel's repository is a part of its hub, named like `312_numpy`."""
    # The parser of requirements is slow to import.
    from pybuild.repositories.pypi import local_files, repositories
    from pybuild.repositories.pypi.pinning import Pinned
    from pybuild.repositories.pypi.wheel_set import WheelSet

    services, part = request.services, request.attributes["part"]
    pythons = pythons_of(services, request.graph)
    own = request.graph.identify(request.name)
    hub = own.owner if part and isinstance(own, ids.Part) else request.name

    def repository(minor: str, package: str) -> str:
        return ids.spelled(ids.Part(hub, f"{minor.replace('.', '')}_{package}"))

    def full_version(minor: str) -> str:
        return pythons.pin(minor).version if minor in pythons.versions else f"{minor}.0"

    def requirements(minor: str) -> "Requirements":
        found: Requirements = services.engine.get(_requirements, services, parses[minor], full_version(minor))
        return found

    if not part:
        names = {minor: requirements(minor).required for minor in parses}
        files = repositories.hub_files(hub, names, pythons.default, repository)
        return without_files(files, services.option("cache_dir"))
    minor, package = f"{part[0]}.{part[1:].partition('_')[0]}", part.partition("_")[2]
    if minor not in parses or package not in requirements(minor).packages:
        raise UserError(f"@{hub} has no package {package} for Python {minor}")

    def python() -> str:
        return f"{_interpreter('python', minor, pythons, services).root}/bin/python3"

    def circumstances(pinned: Pinned) -> object:
        local = local_files.candidates(pinned, requirements(minor), services.files, services.variable)
        return services.engine.get(_generation, services), local

    parse = parses[minor]
    wheels = WheelSet(
        requirements(minor),
        full_version(minor),
        python,
        parse.may_build,
        services.fetching,
        circumstances,
        functools.partial(services.engine.get, _warn_of_pip_options, services),
    )
    return repositories.provide(package, wheels, functools.partial(repository, minor))


def _requirements(services: Services, parse: _Parse, python_version: str) -> "Requirements":
    """A value of the engine, since the repository of each wheel reads the same files."""
    from pybuild.repositories.pypi.requirements import read_requirements
    from pybuild.repositories.pypi.statements import Reader

    reader = Reader(services.files, services.variable)
    return read_requirements(reader, parse.requirements_file, python_version, parse.pip_arguments)


def _warn_of_pip_options(services: Services, of_files: tuple[str, ...]) -> None:
    """A value of the engine, so that each is said once."""
    from pybuild.repositories.pypi.local_files import settings

    for warning in of_files:
        services.events.warning(warning)
    for place, _ in settings(("PIP_NO_BINARY", "PIP_ONLY_BINARY"), services.files, services.variable):
        services.events.warning(
            f"{place} is ignored, so that everyone gets the same files: put it in the requirements file"
        )


def _generation(services: Services) -> str:
    """New after `clean --expunge` and `fetch --force`, as Bazel would then ask the index again."""
    return str(services.records.outcome("wheels", "wheels", None, lambda _: os.urandom(8).hex()).result)
