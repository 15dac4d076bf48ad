"""The part of the graph of modules that a question is about, as a tree."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from pybuild.repositories.modules.inspection import ROOT, Inspection, Key, in_order

# For each module, the dependencies to show, and whether theirs are shown there too.
Outline = dict[Key, dict[Key, bool]]


@dataclass
class Node:
    key: Key
    children: list["Node"] = field(default_factory=list)
    is_target: bool = False
    # Its dependencies are listed elsewhere, nearer the root.
    is_repeated: bool = False
    # It lies above itself.
    is_cycle: bool = False
    # Modules between its parent and it are left out.
    is_indirect: bool = False


def below(modules: Inspection, starts: list[Key]) -> Outline:
    """All that they lead to. Each module's dependencies are listed once."""
    parents = _nearest_parents(modules, starts)
    outline = {key: {child: parents.get(child) == key for child in modules.children(key)} for key in parents}
    outline[ROOT] = {key: True for key, parent in parents.items() if parent == ROOT}
    return outline


def paths(modules: Inspection, starts: list[Key], targets: list[Key], only_one: bool) -> Outline:
    """The shortest path to each target; or, without `only_one`, that through each module that asks for it."""
    parents = _nearest_parents(modules, starts)
    ends = [(parent, key) for key, parent in parents.items() if key in targets and parent]
    if not only_one:
        ends += (
            (key, each) for key in parents if key != ROOT for each in modules.children(key) if each in targets
        )
    outline: Outline = {ROOT: {}}
    for parent, key in ends:
        outline.setdefault(parent, {})[key] = True
        while above := parents[parent]:
            outline.setdefault(above, {})[parent] = True
            parent = above
    return outline


def _nearest_parents(modules: Inspection, starts: list[Key]) -> dict[Key, Key | None]:
    """The starts hang right below the root."""
    first = {key for start in starts for key in (modules.children(ROOT) if start == ROOT else [start])}
    pending = in_order(first - {ROOT})
    parents: dict[Key, Key | None] = {ROOT: None, **dict.fromkeys(pending, ROOT)}
    for key in pending:
        new = [child for child in modules.children(key) if child not in parents]
        parents |= dict.fromkeys(new, key)
        pending += new
    return parents


def drawn(
    modules: Inspection, outline: Outline, targets: Collection[Key], depth: int | None, cycles: bool
) -> Node:
    """Beyond `depth`, only the targets and the modules that ask for them are shown."""

    def nodes(parent: Key, above: tuple[Key, ...], is_indirect: bool) -> Iterator[Node]:
        for key, is_expanded in outline.get(parent, {}).items():
            is_wanted = key in targets or any(each in targets for each in outline.get(key, ()))
            if key in above:
                yield from [Node(key, is_cycle=True)] if cycles and not is_indirect else ()
            elif depth is None or len(above) <= depth or is_wanted:
                node = Node(key, is_target=key in targets, is_repeated=not is_expanded)
                node.is_indirect = is_indirect or key not in modules.children(parent)
                node.children = children(key, (*above, key)) if is_expanded else []
                yield node
            elif targets:
                yield from nodes(key, (*above, key), True)

    def children(parent: Key, above: tuple[Key, ...]) -> list[Node]:
        found = {node.key: node for node in nodes(parent, above, False)}
        by_key = (found[key] for key in in_order(found))
        return sorted(by_key, key=lambda node: (not node.is_cycle, not node.is_repeated, node.is_indirect))

    return Node(ROOT, children(ROOT, (ROOT,)), ROOT in targets)
