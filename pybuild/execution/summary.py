"""What became of one build, as the layers above see it."""

from dataclasses import dataclass, field

from pybuild.api.action import Action
from pybuild.api.depset import Depset
from pybuild.api.file import File
from pybuild.errors import UserError
from pybuild.execution.graph import CLEAN, Graph, Node
from pybuild.execution.options import Step
from pybuild.store.content import Content


@dataclass(slots=True)
class Execution:
    # Only for the actions that had to be looked at.
    steps: list[Step] = field(default_factory=list)
    errors: list[UserError] = field(default_factory=list)
    # How many commands the requested files need in all.
    commands: int = 0
    # None if nothing was executed.
    graph: Graph | None = None
    # The nodes that failed, and all that could not be brought up to date.
    failed: set[Node] = field(default_factory=set)
    unfinished: set[Node] = field(default_factory=set)

    def made(self, files: Depset) -> bool:
        if not self.unfinished or not self.graph:
            return True
        return not any(self.graph.node_of(file) in self.unfinished for file in files.to_list())

    def finished(self, action: Action) -> bool:
        node = self.graph.nodes.get(action) if self.graph else None
        return node is not None and node not in self.unfinished

    def content_of(self, file: File) -> Content | None:
        """None unless it is known to be up to date."""
        node = self.graph and self.graph.node_of(file)
        return self.graph.content_of(file) if self.graph and node and node.state is CLEAN else None

    def unfinished_actions(self) -> list[Action]:
        return [node.subject for node in self.unfinished if isinstance(node.subject, Action)]

    def unbuildable_actions(self) -> set[Action]:
        """Those that failed and all that need them, as against those that the build never reached."""
        readers: dict[Node, list[Node]] = {}
        for node in self.unfinished:
            for source in node.inputs:
                readers.setdefault(source, []).append(node)
        pending = list(self.failed)
        for node in pending:
            pending += readers.pop(node, ())
        return {node.subject for node in pending if isinstance(node.subject, Action)}
