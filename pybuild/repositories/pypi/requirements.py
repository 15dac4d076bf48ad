"""What a requirements file, with those that it includes, asks for. Every version must be pinned."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pybuild.errors import Location, UserError
from pybuild.repositories.pypi.formats import NO_BINARY, ONLY_BINARY, Formats, Rule, split_arguments
from pybuild.repositories.pypi.pinning import COMPILE_HINT, SOURCES_HINT, Mention, Pinned, pin, read_mention
from pybuild.repositories.pypi.statements import URL, Option, Reader, Statement
from pybuild.repositories.wheel_folder import normalize

_OF_A_REQUIREMENT = ("--hash", "--config-settings")
# They ask for what pybuild does anyway: a pinned version is taken, and hashes are checked where given.
_NEEDLESS = ("--pre", "--all-releases", "--prefer-binary", "--no-require-hashes")
_WITHOUT_EFFECT = {
    "--use-feature": "if pip needs it, put it in extra_pip_args",
    "--only-final": "every version is pinned",
}
_REFUSED = {
    "--editable": SOURCES_HINT,
    "--global-option": "use --config-settings",
    "--install-option": "use --config-settings",
}


@dataclass(frozen=True)
class Requirements:
    path: str
    # For pip: the files' options that say where to look, and what is left of `extra_pip_args`.
    options: tuple[Option, ...]
    arguments: tuple[str, ...]
    # Those whose markers hold, by `normalize`d name. One that only a constraint pins waits to be needed.
    packages: dict[str, Pinned]
    # The names of those that a requirement asks for.
    required: tuple[str, ...]
    formats: Formats
    # What the files ask in vain.
    warnings: tuple[str, ...]


def marker_environment(python_version: str) -> dict[str, str]:
    """What differs from the Python that runs pybuild. Markers may ask about the machine too."""
    return {
        "python_version": ".".join(python_version.split(".")[:2]),
        "python_full_version": python_version,
        "implementation_version": python_version,
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
    }


def read_requirements(
    reader: Reader, path: str, python_version: str, pip_arguments: Sequence[str] = ()
) -> Requirements:
    rules, arguments = split_arguments(pip_arguments)
    found = _Collector(reader, os.path.dirname(path), python_version)
    # pip reads its command line first.
    for rule in rules:
        found.formats.add(rule)
    for statement in reader.statements(path):
        try:
            found.add(statement)
        except UserError as error:
            raise error.at(statement.location) from None

    packages, required = {}, []
    for name, mentions in found.mentions.items():
        asking = next((each for each in mentions if not each.statement.is_constraint), None)
        if pinned := pin(mentions):
            packages[name] = pinned
            required += [name] if asking else []
            if pinned.url and (by := found.formats.rule_for(name)) and by.wants_source:
                found.warn(pinned.location, f"{by} does not apply to {pinned.name}, which has a URL")
        elif asking:
            message = f"'{asking.requirement}' is not pinned to one version"
            raise UserError(message, asking.statement.location, COMPILE_HINT)
    options, warnings = tuple(found.options), tuple(dict.fromkeys(found.warnings))
    return Requirements(path, options, arguments, packages, tuple(required), found.formats, warnings)


class _Collector:
    def __init__(self, reader: Reader, folder: str, python_version: str) -> None:
        """pip runs in `folder`."""
        self._files, self._folder = reader.files, folder
        self._environment = marker_environment(python_version)
        self.mentions: dict[str, list[Mention]] = {}
        self.options: list[Option] = []
        self.formats = Formats()
        self.warnings: list[str] = []

    def add(self, statement: Statement) -> None:
        # Wherever it is in its line, the index replaces only the extra indexes of earlier lines.
        for option in sorted(statement.options, key=lambda each: each.name != "--index-url"):
            self._add_option(option, statement)
        if statement.requirement and (mention := read_mention(statement, self._environment, self._folder)):
            self.mentions.setdefault(normalize(mention.requirement.name), []).append(mention)

    def warn(self, location: Location, text: str) -> None:
        self.warnings.append(f"{location}: {text}")

    def _add_option(self, option: Option, statement: Statement) -> None:
        name, location = option.name, statement.location
        if name in _OF_A_REQUIREMENT:
            if not statement.requirement:
                raise UserError(f"{name} follows no requirement", hint="does the line above lack its '\\'?")
        elif name in _REFUSED:
            raise UserError(f"'{option}' is not supported in a requirements file", hint=_REFUSED[name])
        elif name in (NO_BINARY, ONLY_BINARY):
            self.formats.add(Rule(option, location))
        elif name in _WITHOUT_EFFECT:
            self.warn(location, f"'{option}' has no effect: {_WITHOUT_EFFECT[name]}")
        elif name in _NEEDLESS:
            pass
        elif statement.requirement:
            self.warn(
                location, f"{name} has no effect after a requirement, as in pip: give it a line of its own"
            )
        elif name == "--find-links":
            self.options.append(Option(name, self._links(option.value, os.path.dirname(location.file))))
        else:
            self.options.append(option)

    def _links(self, place: str, own_folder: str) -> str:
        """pip looks beside the file that names it, and then in the folder that it runs in."""
        beside = os.path.normpath(os.path.join(own_folder, place))
        return Path(beside).as_uri() if not URL.match(place) and self._files.kind(beside) else place
