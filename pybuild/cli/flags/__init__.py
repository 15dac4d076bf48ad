"""The flags that several commands share, and the options that they stand for."""

from pybuild.cli.flags.common import (
    Flags,
    absolute,
    comma_list,
    config_flag,
    group,
    repeated,
    switch,
    variables,
)
from pybuild.cli.flags.configuration import configuration_flags, request
from pybuild.cli.flags.execution import (
    disk_cache,
    execution_flags,
    execution_options,
    require_downloads,
    run_under_flag,
    watch_flag,
)
from pybuild.cli.flags.repositories import credential_helpers, repository_flags, repository_options

__all__ = [
    "Flags",
    "absolute",
    "build_flags",
    "comma_list",
    "config_flag",
    "credential_helpers",
    "disk_cache",
    "execution_options",
    "group",
    "repeated",
    "repository_flags",
    "repository_options",
    "request",
    "require_downloads",
    "run_under_flag",
    "switch",
    "variables",
    "watch_flag",
]

build_flags = group(configuration_flags, execution_flags, repository_flags)
