"""Writes a tree of modules as Bazel does: as text, as JSON, or for Graphviz."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pybuild.repositories.modules.inspection import ROOT, Edge, Inspection, Key, Reason, in_order
from pybuild.repositories.modules.tree import Node

# The start of a branch and of the last one, their shafts for a direct and an indirect edge, and the trunk.
CHARSETS = {"utf8": ("├", "└", "───", "╌╌╌", "│"), "ascii": ("|", "|", "___", "...", "|")}


@dataclass(frozen=True)
class Writer:
    modules: Inspection
    # Whether to say why a module gets another version than was asked for.
    verbose: bool

    def text(self, root: Node, charset: str) -> str:
        branch, last, direct, indirect, trunk = CHARSETS[charset]

        def lines(parent: Node, indent: str) -> Iterator[str]:
            for node in parent.children:
                is_last = node is parent.children[-1]
                start = indent + (last if is_last else branch) + (indirect if node.is_indirect else direct)
                name = self._title() if node.key == ROOT else f"{node.key} "
                yield start + name + "".join(self._marks(parent, node))
                yield from lines(node, indent + ("" if is_last else trunk).ljust(4))

        return "\n".join([self._title(), *lines(root, ""), ""])

    def json(self, root: Node) -> str:
        return json.dumps(self._fields(None, root) | {"root": True}, indent=2)

    def graphviz(self, root: Node) -> str:
        lines = ["node [ shape=box ]", "edge [ fontsize=8 ]", f'"{ROOT}" [ label="{self._title()}" ]']
        pending, seen = [root], {ROOT}
        for node in pending:
            is_used = node.key in self.modules.used
            if node.key != ROOT and (node.is_target or not is_used):
                shape, style = "diamond" if node.is_target else "box", "solid" if is_used else "dotted"
                lines.append(f'"{node.key}" [ shape={shape} style={style} ]')
            children = {child.key: child for child in node.children}
            for child in map(children.__getitem__, in_order(children)):
                edge = self._change(node, child)
                looks = "style=dashed" if child.is_indirect else ""
                looks += f"label={edge.reason.value}" if edge and edge.reason else ""
                lines.append(f'"{node.key}" -> "{child.key}" [ {looks} ]')
                if not (child.key in seen or child.is_repeated):
                    seen.add(child.key)
                    pending.append(child)
        return "\n".join(["digraph mygraph {", *(f"  {line}" for line in lines), "}"])

    def _title(self) -> str:
        root = self.modules.graph.root()
        return f"{ROOT} ({root.name}@{root.version or '_'})"

    def _marks(self, parent: Node, node: Node) -> Iterator[str]:
        yield "(cycle) " if node.is_cycle else ""
        yield "# " if node.is_target else ""
        yield "(*) " if node.is_repeated else ""
        if edge := self._change(parent, node):
            assert edge.reason
            is_used = node.key in self.modules.used
            change = f"was {edge.asked.version}" if is_used else f"to {self.modules.version(edge.given)}"
            causes = self._requesters(edge) if edge.reason is Reason.SELECTION else [edge.reason.name.lower()]
            yield f"({change}, cause {', '.join(causes)})"
        elif not self.verbose and node.key not in self.modules.used:
            yield "(unused) "
        yield from (f"({remark}) " for remark in self.modules.remarks(node.key))

    def _fields(self, parent: Node | None, node: Node) -> dict[str, Any]:
        modules, key = self.modules, node.key
        name = key.name or modules.graph.root().name
        fields: dict[str, Any] = {"key": str(key), "name": name, "version": modules.version(key)}
        edge = self._edge(parent, node)
        if parent is None or (edge and edge.given == key):
            fields["apparentName"] = edge.apparent_name if edge else modules.graph.root().repo_name
        if self.verbose and parent and (change := self._change(parent, node)):
            # Bazel's `resolutionReason` has this version too.
            if key in modules.used:
                other = fields["originalVersion"] = change.asked.version
            else:
                fields["unused"] = True
                other = fields["resolvedVersion"] = modules.version(change.given)
            fields["resolutionReason"] = other
            if change.reason is Reason.SELECTION:
                fields["resolvedRequestedBy"] = self._requesters(change)
        fields["notes"] = self._notes(key, edge)
        if node.is_repeated or node.is_cycle:
            return fields | {"unexpanded": True}
        fields |= {"dependencies": [], "indirectDependencies": [], "cycles": []}
        for child in node.children:
            kind = (
                "cycles"
                if child.is_cycle
                else "indirectDependencies"
                if child.is_indirect
                else "dependencies"
            )
            fields[kind].append(self._fields(node, child))
        return fields

    def _notes(self, key: Key, edge: Edge | None) -> list[str]:
        notes = ["overridden"] if self.modules.is_overridden(key) else []
        if not notes and edge and key.version and edge.given == key != edge.asked:
            notes.append(f"asked for {edge.asked.version or 'no version'}")
        return notes + self.modules.remarks(key)

    def _edge(self, parent: Node | None, node: Node) -> Edge | None:
        return self.modules.children(parent.key).get(node.key) if parent and not node.is_indirect else None

    def _change(self, parent: Node, node: Node) -> Edge | None:
        """The edge to it, if a change of version is to be explained."""
        edge = self._edge(parent, node) if self.verbose and node.key != ROOT else None
        return edge if edge and edge.reason else None

    def _requesters(self, edge: Edge) -> list[str]:
        return list(map(str, self.modules.requesters(edge.given)))
