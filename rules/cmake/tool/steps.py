"""Turns the edges of build.ninja into steps, each after those that it needs."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ninja_file import BuildFile, Edge
from places import BUILD, OWN, Mistake, inside, work

# Linux takes at most 128 KiB in one argument.
_LONGEST_PIECE = 24 << 10


@dataclass(eq=False)
class Node:
    """An edge, with its paths from the work folder."""

    edge: Edge
    outputs: list[str]
    inputs: list[str]
    order_only: list[str]
    # Other nodes that it needs, and the edges whose commands it runs in place of its own.
    also: list[Node] = field(default_factory=list)
    group: list[Edge] = field(default_factory=list)

    @property
    def is_phony(self) -> bool:
        return self.edge.rule == "phony"


class Steps:
    """A step is made when it is first asked for, so CMake's own targets, such as `clean`, get none."""

    def __init__(self, build_file: BuildFile, module_sources: Collection[str]) -> None:
        self._pools = build_file.pools
        self.makers: dict[str, Node] = {}
        nodes = []
        for edge in build_file.edges:
            outputs = _paths(edge.outputs + edge.implicit_outputs)
            nodes.append(
                Node(edge, outputs, _paths(edge.inputs + edge.implicit_inputs), _paths(edge.order_only))
            )
            self.makers |= dict.fromkeys(outputs, nodes[-1])
        self._order_modules(nodes, module_sources)
        self._numbers: dict[Node, int] = {}
        self.steps: list[dict[str, Any]] = []

    def numbers(self, paths: Iterable[str]) -> list[int]:
        """Of the steps that make these."""
        return [self._number(node) for node in self._makers_of(paths)]

    def needs(self, node: Node) -> list[Node]:
        return [
            each for each in self._makers_of(node.inputs + node.order_only) + node.also if each is not node
        ]

    def has_step(self, node: Node) -> bool:
        return node in self._numbers

    def commands_for(self, path: str) -> list[Node]:
        """The nearest nodes that do something, through any aliases."""
        return [
            self.makers[each]
            for each in self._files([path])
            if each in self.makers and not self.makers[each].is_phony
        ]

    def _makers_of(self, paths: Iterable[str]) -> list[Node]:
        return list(dict.fromkeys(self.makers[path] for path in paths if path in self.makers))

    def _number(self, top: Node) -> int:
        walk = {} if top in self._numbers else {top: iter(self.needs(top))}
        while walk:
            node = next(reversed(walk))
            needed = next((each for each in walk[node] if each not in self._numbers), None)
            if needed in walk:
                circle = [each.outputs[0] for each in list(walk)[list(walk).index(needed) :]]
                raise Mistake(f"these files are made from each other: {', '.join(circle)}")
            if needed:
                walk[needed] = iter(self.needs(needed))
            else:
                del walk[node]
                self._numbers[node] = len(self.steps)
                self.steps.append(self._step(node))
        return self._numbers[top]

    def _step(self, node: Node) -> dict[str, Any]:
        step: dict[str, Any] = {"after": [self._numbers[each] for each in self.needs(node)]}
        if node.is_phony:
            return step
        edge, depfile = node.edge, node.edge.value("depfile", quoted=False)
        depth = self._pools.get(edge.value("pool"))
        return step | {
            "name": _layer_name(node.outputs[0]),
            "kind": "Compile"
            if "_COMPILER_" in edge.rule
            else "Link"
            if "_LINKER_" in edge.rule
            else "Command",
            "description": edge.value("description")
            or f"Generating {os.path.relpath(node.outputs[0], BUILD)}",
            "command": command_of(edge),
            "inputs": _in_work_folder(self._files(node.inputs)),
            "outputs": _in_work_folder(node.outputs),
            "depfile": "".join(_in_work_folder([inside(depfile)])) if depfile and not node.group else "",
            # Amounts are counted in sixty-fourths.
            "pool": f"resources:{edge.value('pool')}:{max(64 // depth, 1) / 64}" if depth else "",
            "modules": _write_group(node) if node.group else "",
        }

    def _files(self, paths: list[str]) -> list[str]:
        """An alias stands for its inputs. One with none is a file, whose readers run if it is missing."""
        pending, seen, files = list(paths), set(paths), []
        for path in pending:
            maker = self.makers.get(path)
            if maker and maker.is_phony and (maker.inputs or maker.order_only):
                pending += (each for each in maker.inputs if each not in seen)
                seen.update(maker.inputs)
            else:
                files.append(path)
        return files

    def _order_modules(self, nodes: list[Node], module_sources: Collection[str]) -> None:
        """Only a dyndep file, which is yet to be made, says which module needs which.

        So a target's sources that may define modules are compiled by one step, in that order. Its other
        sources come after that step, and all come after those of the targets that it links.
        """
        users: dict[Node, list[Node]] = {}
        for node in nodes:
            if (dyndep := node.edge.value("dyndep", quoted=False)) and inside(dyndep) in self.makers:
                users.setdefault(self.makers[inside(dyndep)], []).append(node)
        definers: dict[Node, Node] = {}
        for collator, members in users.items():
            if group := [
                n for n in members if not n.edge.rule.startswith("CXX_") or n.inputs[0] in module_sources
            ]:
                first = definers[collator] = group[0]
                first.group = [node.edge for node in group]
                for node in group[1:]:
                    first.outputs += node.outputs
                    first.inputs += node.inputs
                    first.order_only += node.order_only
                    self.makers |= dict.fromkeys(node.outputs, first)
        for collator, members in users.items():
            linked = [collator]
            for each in linked:
                linked += (other for other in self.needs(each) if other in users and other not in linked)
            for node in members:
                node.also = [definers[each] for each in linked if each in definers]


def command_of(edge: Edge) -> list[str]:
    """With the response file that Ninja would write first."""
    command, response = edge.value("command"), edge.value("rspfile", quoted=False)
    if not response:
        return ["/bin/sh", "-c", command]
    text = edge.value("rspfile_content")
    pieces = [text[start : start + _LONGEST_PIECE] for start in range(0, len(text), _LONGEST_PIECE)]
    write = (
        f'mkdir -p {shlex.quote(os.path.dirname(response) or ".")} && printf %s "$@" >{shlex.quote(response)}'
    )
    return ["/bin/sh", "-c", f"{write} || exit\n{command}", "sh", *pieces]


def _write_group(node: Node) -> str:
    """What compile_modules.py is given."""
    path = f"{work()}/{OWN}/{_layer_name(node.outputs[0])}.json"
    commands = {edge.outputs[0]: command_of(edge) for edge in node.group}
    Path(path).write_text(json.dumps([node.edge.value("dyndep", quoted=False), commands]), encoding="ascii")
    return path


def _layer_name(output: str) -> str:
    name = re.sub(r"[^\w.+-]", "_", os.path.basename(output)[-80:], flags=re.ASCII)
    return f"{name}-{hashlib.sha256(os.fsencode(output)).hexdigest()[:12]}"


def _paths(paths: list[str]) -> list[str]:
    return list(dict.fromkeys(map(inside, paths)))


def _in_work_folder(paths: list[str]) -> list[str]:
    return [path for path in dict.fromkeys(paths) if not path.startswith("/")]
