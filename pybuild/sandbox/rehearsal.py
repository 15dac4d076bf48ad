"""Asks the sandbox's own Bash how it starts the programs of a script.

What it adds to their environment, the order of the variables, and whether the last program takes its
place all depend on its version. So it runs a script of the same shape once, in which each program
reports on itself.
"""

from __future__ import annotations

import os

from pybuild.sandbox.launch import Job, spawn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import TypeAlias

    from pybuild.sandbox.protocol import Call, Script

    # A program's environment, and whether Bash becomes that program.
    Role: TypeAlias = tuple[dict[bytes, bytes], bool]
    # For each call of each pipeline.
    Roles: TypeAlias = list[list[Role]]

BASH = "/bin/bash"

_CAT = "/bin/cat"
# It passes the earlier reports on. The expansion is empty, and an error in any other shell.
_REPORT = _CAT + " - /proc/self/stat /proc/self/environ /proc/self/comm${BASH_VERSINFO[0]:+}"
_END_OF_REPORT = b"\0cat\n"
_MOST_BYTES = 1 << 16


def shape_of(script: Script) -> str:
    """The script to rehearse."""
    settings, pipelines = script
    return settings + "&&".join(
        ["|".join([_stand_in(call, len(each)) for call in each]) for each in pipelines]
    )


def _stand_in(call: Call, in_pipeline: int) -> str:
    return _REPORT + " </dev/null" if call[2] and in_pipeline == 1 else _REPORT


def rehearse(script: Script, env: dict[str, str]) -> Generator[Job, list[int], Roles | None]:
    """None if Bash did anything unusual."""
    # A report that does not fit in the pipe fails.
    reports, output = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    try:
        (status,) = yield Job([spawn(BASH, (BASH, "-c", shape_of(script)), env, (0, output, output))])
        *texts, rest = os.read(reports, _MOST_BYTES).split(_END_OF_REPORT)
    except (OSError, ValueError):
        return None
    finally:
        os.close(reports)
        os.close(output)
    roles = [role for text in texts if (role := _role(text))]
    if status or rest or not len(texts) == len(roles) == sum(map(len, script[1])):
        return None
    return [[roles.pop(0) for _ in pipeline] for pipeline in script[1]]


def _role(report: bytes) -> Role | None:
    status, _, variables = report.partition(b"\n")
    fields = status.split()
    if len(fields) < 5 or fields[1] != b"(cat)" or not fields[0].isdigit():
        return None
    env = dict(variable.partition(b"=")[::2] for variable in variables.split(b"\0"))
    # Bash was started as the leader of a group.
    return (env, fields[0] == fields[4]) if env.get(b"_") == _CAT.encode() else None
