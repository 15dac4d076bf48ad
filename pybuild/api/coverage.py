"""Which targets are instrumented, and `coverage_common`, with which a rule names their sources."""

import functools
import re
from collections.abc import Iterable
from typing import Any

from pybuild.api.configuration import Configuration
from pybuild.api.depset import EMPTY, Depset, depset
from pybuild.api.file import File
from pybuild.api.providers import Info, InstrumentedFilesInfo
from pybuild.api.rule import Rule
from pybuild.api.target import Target
from pybuild.errors import ExitCode, UserError

Patterns = tuple[re.Pattern[str], ...]


def split_at_commas(text: str) -> list[str]:
    """A backslash keeps a comma from separating. Empty parts are left out."""
    return [part.replace("\\,", ",") for part in re.split(r"(?<!\\),", text) if part]


@functools.cache
def compile_filter(text: str) -> tuple[Patterns, Patterns]:
    """The expressions that include, and those that leave out."""
    parts = split_at_commas(text)
    included = tuple(re.compile(part.removeprefix("+")) for part in parts if part[0] != "-")
    return included, tuple(re.compile(part[1:]) for part in parts if part[0] == "-")


def read_filter(text: str, flag: str = "--instrumentation_filter") -> tuple[Patterns, Patterns]:
    try:
        return compile_filter(text)
    except re.error as error:
        raise UserError(
            f"{flag}: {error.pattern!r} is not a regular expression: {error.msg}",
            exit_code=ExitCode.BAD_COMMAND_LINE,
        ) from None


def is_instrumented(rule: Rule | None, configuration: Configuration | None) -> bool:
    if not (rule and configuration and configuration.coverage_enabled):
        return False
    if rule.kind.test and not configuration["instrument_test_targets"]:
        return False
    return passes_filter(configuration["instrumentation_filter"], str(rule.label))


def passes_filter(text: str, label: str) -> bool:
    included, excluded = read_filter(text)
    if any(pattern.search(label) for pattern in excluded):
        return False
    return not included or any(pattern.search(label) for pattern in included)


def instrumented_files_info(
    ctx: Any,
    *,
    source_attributes: list[str] | None = None,
    dependency_attributes: list[str] | None = None,
    extensions: list[str] | None = None,
    metadata_files: list[File] | None = None,
    **others: Any,
) -> Info:
    """The rule's sources if it is instrumented, and those of its dependencies."""
    if not ctx.configuration.coverage_enabled:
        return Info(InstrumentedFilesInfo, instrumented_files=EMPTY, metadata_files=EMPTY)
    for name in others:
        raise UserError(f"pybuild does not support instrumented_files_info({name} = ...)")
    holders = [target for name in source_attributes or () for target in ctx.targets(name)]
    sources = [
        file
        for target in (holders if ctx.coverage_instrumented() else ())
        for file in target.files.to_list()
        if file.is_source and (extensions is None or file.extension in extensions)
    ]
    dependencies = [target for name in dependency_attributes or () for target in ctx.targets(name)]
    return gathered(dependencies, sources, list(metadata_files or ()))


def gathered(targets: Iterable[Target], sources: list[File], metadata: list[File]) -> Info:
    infos = [info for target in targets if (info := target.info(InstrumentedFilesInfo))]

    def joined(own: list[File], field: str) -> Depset:
        return depset(own, transitive=[info[field] for info in infos])

    return Info(
        InstrumentedFilesInfo,
        instrumented_files=joined(sources, "instrumented_files"),
        metadata_files=joined(metadata, "metadata_files"),
    )
