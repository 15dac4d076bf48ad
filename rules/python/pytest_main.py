"""Runs pytest as a test of pybuild's: with its report, filter and shards.

The arguments are the number of files, the files, and then the user's options.
"""

import os
import sys
from pathlib import Path

import pytest

SKIPPED = 77


def touch(variable):
    if variable in os.environ:
        Path(os.environ[variable]).touch()


def main(count, *arguments):
    sys.path.append(os.path.dirname(__file__))
    import pybuild_selection as selection

    files, options = arguments[: int(count)], list(arguments[int(count) :])
    if selection.FILTER and not selection.IS_PATTERN:
        options += ["-k", selection.FILTER]
    if "XML_OUTPUT_FILE" in os.environ:
        options += ["--junitxml", os.environ["XML_OUTPUT_FILE"]]
    if "TEST_TMPDIR" in os.environ:
        options += ["--basetemp", os.environ["TEST_TMPDIR"] + "/pytest"]
    ours = ["--rootdir=.", "--confcutdir=..", "-p", "no:cacheprovider"]
    ours += ["-p", selection.__name__, "-p", "pybuild_imports"]

    touch("TEST_SHARD_STATUS_FILE")
    touch("TEST_PREMATURE_EXIT_FILE")
    status = pytest.main([*ours, *options, "--", *files])
    if "TEST_PREMATURE_EXIT_FILE" in os.environ:
        os.remove(os.environ["TEST_PREMATURE_EXIT_FILE"])

    if status != pytest.ExitCode.NO_TESTS_COLLECTED:
        return status
    if selection.counts["chosen"]:
        return 0  # The other shards have them all.
    if selection.FILTER and selection.counts["collected"]:
        print(f"SKIPPED: no case matches --test_filter={selection.FILTER}")
        return SKIPPED
    print("pytest collected no test, which is a failure")
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
