"""What a command did to a CMake project."""

import re


def steps(result):
    """The first output of each of the project's own commands that ran, and "configure"."""
    found = []
    for entry in result.actions:
        name = entry["listedOutputs"][0].rpartition("/")[2]
        if entry["mnemonic"] == "CMakeConfigure":
            found.append("configure")
        elif entry["mnemonic"] in ("CMakeCompile", "CMakeLink", "CMakeCommand"):
            found.append(name.rpartition("-")[0])
    return sorted(found)


def names_of_tests_run(result):
    return sorted(
        e["targetLabel"].removeprefix("//:") for e in result.actions if e["mnemonic"] == "TestRunner"
    )


def statuses(result):
    """From the detailed summary: each test's, and each case's."""
    tests = re.findall(r"(?m)^//:(.+?) +(?:\(cached\) )?([A-Z]{4,})\b", result.out + result.err)
    cases = re.findall(r"(?m)^    ([A-Z]+) +(.*?)(?: \([\d.]+s\))?$", result.out + result.err)
    return dict(tests) | {name: status for status, name in cases}
