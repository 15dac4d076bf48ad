"""Compiles the sources of a target that may define modules, each after those whose modules it uses.

Usage, in the build folder: compile_modules.py PLAN
"""

from __future__ import annotations

import graphlib
import json
import os
import subprocess
import sys
from pathlib import Path

import ninja_file


def main(plan: str) -> int:
    dyndep, commands = json.loads(Path(plan).read_bytes())
    edges = [edge for edge in ninja_file.read(dyndep).edges if edge.outputs[0] in commands]
    definers = {module: edge.outputs[0] for edge in edges for module in edge.implicit_outputs}
    needs = {
        edge.outputs[0]: [definers[each] for each in edge.implicit_inputs if each in definers]
        for edge in edges
    }
    for module in definers:
        os.makedirs(os.path.dirname(module) or ".", exist_ok=True)
    try:
        order = list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as cycle:
        sys.exit(f"the modules of these use each other: {', '.join(cycle.args[1][1:])}")
    return next(filter(None, (subprocess.call(commands[output]) for output in order)), 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
