"""The options that follow from a platform: its `flags`, its entry in platform_mappings, and its processor."""

import contextlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from pybuild.analysis.platforms import CPU_SETTING, Platforms
from pybuild.api.configuration import NATIVE_OPTIONS, Configuration
from pybuild.api.label import LabelParser
from pybuild.api.providers import PlatformInfo
from pybuild.engine.memo import Computation
from pybuild.errors import ExitCode, Location, UserError
from pybuild.loading.loader import Loader

_DEFAULT_MAPPINGS = "platform_mappings"
_HOST = NATIVE_OPTIONS["host_platform"]
# The computation that gives the options which some flags set, added to those of earlier flags.
ReadFlags = Callable[[Iterable[str], LabelParser, dict[str, Any]], Computation[dict[str, Any]]]


class _Entry(NamedTuple):
    platform: str
    flags: tuple[str, ...]
    line: int


class PlatformFlags:
    """`after_change` is a computation of the engine."""

    def __init__(self, loader: Loader, platforms: Platforms, read_flags: ReadFlags) -> None:
        self._repositories = loader.repositories
        self._platforms = platforms
        self._read_flags = read_flags

    def of_command_line(self, options: dict[str, Any]) -> Computation[Configuration]:
        path = options.get("platform_mappings") or _DEFAULT_MAPPINGS
        is_there = self._repositories.read("", path) is not None
        if options.get("platform_mappings") and not is_there:
            problem = f"--platform_mappings: the workspace has no file {path}"
            raise UserError(problem, exit_code=ExitCode.BAD_COMMAND_LINE)
        given = Configuration.of(options | {"platform_mappings": path if is_there else ""})
        chosen = yield (self.after_change, given, True)
        # As in Bazel, only here does a platform that was chosen by the flags get those of its entry.
        return Configuration.of((yield (self.after_change, chosen, False)).options)

    def for_tools(self, configuration: Configuration) -> Computation[Configuration]:
        tools = configuration.for_tools()
        return tools if _is_plain(tools) else (yield (self.after_change, tools, False))

    def after_change(
        self, configuration: Configuration, is_platform_open: bool
    ) -> Computation[Configuration]:
        """If no platform is named and `is_platform_open`, the mappings may choose one by the flags."""
        if _is_plain(configuration):
            return configuration.changed({"platform_cpu": None})
        by_platform, by_flags = self._mappings(configuration["platform_mappings"])
        is_mapped = is_platform_open and not configuration["platforms"]
        if is_mapped and not (yield from self._own_flags(configuration)):
            configuration = configuration.changed((yield from self._platform_for(by_flags, configuration)))
        changes = yield from self._own_flags(configuration)
        if not changes and not is_mapped:
            changes = yield from self._flags_for(by_platform, configuration)
        configuration = configuration.changed(changes)
        cpu = (yield (self._platforms.named, configuration.platform)).get(CPU_SETTING)
        return configuration.changed({"platform_cpu": cpu.name if cpu else ""})

    def _own_flags(self, configuration: Configuration) -> Computation[dict[str, Any]]:
        platform = yield (self._platforms.target_of, configuration.platform)
        changes: dict[str, Any] = {}
        for label, words in platform.info(PlatformInfo)["flags"]:
            parser = self._repositories.parser(label.repo_name, label.package)
            try:
                changes |= yield from self._read_flags(words, parser, changes)
            except UserError as error:
                raise UserError(f"the flags of {label}: {error.message}", hint=error.hint) from None
        return changes

    def _flags_for(self, entries: list[_Entry], configuration: Configuration) -> Computation[dict[str, Any]]:
        platform = (yield (self._platforms.target_of, configuration.platform)).label
        for entry in entries:
            # An entry for another system may name a repository that is not there.
            named = None
            with contextlib.suppress(UserError):
                named = self._parser.parse(entry.platform)
            if named and (named is platform or named.starlark_str() == configuration.platform):
                try:
                    return (yield from self._read_flags(entry.flags, self._parser, {}))
                except UserError as error:
                    raise error.at(Location(configuration["platform_mappings"], entry.line)) from None
        return {}

    def _platform_for(
        self, entries: list[_Entry], configuration: Configuration
    ) -> Computation[dict[str, Any]]:
        for entry in entries:
            try:
                wanted = yield from self._read_flags(entry.flags, self._parser, {})
            except UserError:
                # A flag that pybuild lacks cannot have been given.
                continue
            if configuration.changed(wanted) is configuration:
                try:
                    chosen = self._parser.parse(entry.platform).starlark_str()
                    return {"platforms": [chosen], "platform_is_mapped": True}
                except UserError as error:
                    raise error.at(Location(configuration["platform_mappings"], entry.line)) from None
        return {}

    @property
    def _parser(self) -> LabelParser:
        return self._repositories.parser("", "")

    def _mappings(self, path: str) -> tuple[list[_Entry], list[_Entry]]:
        data = self._repositories.read("", path) if path else None
        return _parse_mappings((data or b"").decode("utf-8-sig", "replace"), path)


def _is_plain(configuration: Configuration) -> bool:
    """Most builds name no platform, and need not load one."""
    return configuration.platform == _HOST and not configuration["platform_mappings"]


def _parse_mappings(text: str, path: str) -> tuple[list[_Entry], list[_Entry]]:
    """Under `platforms:` each label is followed by its flags; under `flags:` it follows them."""
    sections: dict[str, list[_Entry]] = {"platforms:": [], "flags:": []}
    section = ""
    waiting: tuple[str, ...] = ()
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        if line in sections and not waiting:
            section = line
        elif section == "flags:" and line.startswith("-"):
            waiting = (*waiting, line)
        elif section == "platforms:" and line.startswith("-") and sections[section]:
            last = sections[section].pop()
            sections[section].append(last._replace(flags=(*last.flags, line)))
        elif line.startswith(("//", "@", ":")) and (section == "platforms:" or waiting):
            sections[section].append(_Entry(line, waiting, number))
            waiting = ()
        else:
            hint = (
                "under 'platforms:' write a label and then its flags; under 'flags:', flags and then a label"
            )
            raise UserError(f"{line!r} is out of place", Location(path, number), hint)
    if waiting:
        raise UserError(f"no platform follows {waiting[-1]}", Location(path, len(text.splitlines())))
    return sections["platforms:"], sections["flags:"]
