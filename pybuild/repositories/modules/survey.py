"""Questions that go through every module of a graph."""

from pybuild.api.label import LabelParser
from pybuild.repositories.modules.graph import ModuleGraph


def named_repositories(graph: ModuleGraph) -> list[str]:
    """The canonical name of each repository that a module, or WORKSPACE, declares or imports."""
    if graph.reads_workspace_file():
        return [graph.canonical_name(name, "") for name in graph.workspace_file.whole().repositories]
    names = (graph.canonical_name(name, owner) for owner in graph.modules() for name in graph.mapping(owner))
    return list(dict.fromkeys(names))


def flag_aliases(graph: ModuleGraph) -> dict[str, str]:
    """The label of each short name. Only local modules count, so that a mistyped flag asks no registry."""
    aliases = {}
    for owner in reversed(graph.modules(lambda name: graph.resolver.local_folder(name) is not None)):
        module = graph.module(owner)
        for name, label in module.flag_aliases.items() if module else ():
            aliases[name] = LabelParser(owner, "", graph.canonical_name).parse(label).starlark_str()
    return aliases
