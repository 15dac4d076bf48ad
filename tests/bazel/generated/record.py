"""Asks a real Bazel about generated workspaces, and writes its answers to a file.

    PYTHONPATH=tests python -m bazel.generated.record BAZEL COUNT FILE [FAMILY...]

BAZEL is a program that runs Bazel 9 with rules_cc 0.2.17 and gcc. COUNT is how many cases a family has.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bazel.generated import cc, choices, configuration, files, rules
from bazel.generated.case import ENVIRONMENT, Case

FAMILIES = {
    family.__name__: family
    for family in (
        cc.headers, cc.compile_flags, cc.linking, files.runfiles, files.globs, files.expansion,
        files.environment, configuration.features, configuration.selects, configuration.transitions,
        configuration.platforms, configuration.toolchains, choices.tests, choices.visibility, choices.queries,
        rules.arguments, rules.aspects,
    )
}  # fmt: skip


def generate(name):
    """The case of a name such as `globs-3`."""
    case = Case(name)
    FAMILIES[name.partition("-")[0]](case)
    return case


def ask(bazel, case, root):
    case.write(root)
    ran = subprocess.run(
        [bazel, *case.arguments()], cwd=root, env=os.environ | ENVIRONMENT, capture_output=True, text=True
    )
    return case.seen(ran.returncode, ran.stdout, ran.stderr)


def main(bazel, count, path, *families):
    names = [f"{family}-{number}" for family in families or FAMILIES for number in range(int(count))]
    with tempfile.TemporaryDirectory() as root:
        try:
            answers = {name: ask(bazel, generate(name), Path(root)) for name in names}
        finally:
            subprocess.run([bazel, "shutdown"], cwd=root)
    Path(path).write_text(json.dumps(answers, indent=0) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
