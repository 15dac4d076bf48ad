"""The command that starts a test through run_test.sh, and the limits that this is told of."""

import functools
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from pybuild.analysis.figures import Limit
from pybuild.api.target import Target

LIMITS_VARIABLE = "TEST_METRIC_LIMITS"
# Built-in rules put these among runfiles, to set the environment of a program or a test.
_SETUP_SCRIPTS = "pybuild/rules/*/setup/*.sh"


def test_command(folder: str, argv: list[str], *, limits: bool, coverage: bool) -> tuple[str, ...]:
    """The scripts are part of the command: so they are in its key, and no sandbox has to be given them."""
    options = ("coverage" if coverage else "", _code("check_limits.awk") if limits else "")
    return ("/bin/bash", "-c", _code("run_test.sh"), "test", folder, *options, *argv)


@functools.cache
def _code(name: str) -> str:
    lines = map(str.strip, Path(__file__).with_name(name).read_text().splitlines())
    return "\n".join(line for line in lines if line and not line.startswith("#"))


def with_setup(argv: list[str], program: Target, exec_root: str) -> list[str]:
    """For a program that is not run as a test: a command line that first reads its setup scripts."""
    tree = program.files_to_run.tree
    scripts = sorted(Path(tree.on_disk(exec_root)).glob(_SETUP_SCRIPTS)) if tree else []
    sources = "".join(f"source {shlex.quote(str(script))}; " for script in scripts)
    return ["/bin/bash", "-c", f'{sources}exec "$@"', "run", *argv] if scripts else argv


def encode_limits(limits: Iterable[Limit]) -> str:
    return "\n".join("\t".join(limit) for limit in limits)


def limits_in(environment: Mapping[str, str]) -> list[Limit]:
    lines = environment.get(LIMITS_VARIABLE, "").split("\n")
    return [Limit(*fields) for line in lines if len(fields := line.split("\t")) == len(Limit._fields)]
