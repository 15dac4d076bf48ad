"""`pybuild coverage`."""

from typing import Any

import click

from pybuild.cli.building_command import BuildingCommand
from pybuild.cli.invocation import Invocation
from pybuild.cli.test import run_tests, test_flags


@click.command(cls=BuildingCommand, inherits=("build", "test"))
@click.argument("patterns", nargs=-1)
@test_flags
@click.pass_obj
def coverage(invocation: Invocation, /, patterns: tuple[str, ...], **flags: Any) -> int:
    """Run tests, and say which lines of C, C++, OpenCL C and Python they reach."""
    return run_tests(invocation, patterns, flags | {"collect_code_coverage": True})
