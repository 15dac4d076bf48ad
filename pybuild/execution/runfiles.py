"""Where each path of a runfiles tree leads."""

from collections.abc import Iterable
from typing import NamedTuple

from pybuild.api.action import RunfilesAction
from pybuild.api.file import File
from pybuild.errors import UserError
from pybuild.execution.graph import Graph
from pybuild.store.content import Tree

REPO_MAPPING = "_repo_mapping"


class Layout(NamedTuple):
    # Each path in the tree, and the absolute path that it leads to.
    links: dict[str, str]
    # A warning for each path that two different files want.
    clashes: list[str]


def lay_out(action: RunfilesAction, graph: Graph, exec_root: str) -> Layout:
    """A toolchain is linked as a whole, and so is a folder unless another runfile lies inside it."""
    layout = Layout({}, [])
    files: dict[str, File] = {}
    for name, file in action.runfiles.entries():
        other = files.get(name)
        if other and _identity(other, graph) != _identity(file, graph):
            layout.clashes.append(_clash(action, name, other.path, file.path))
        files[name] = file
    folders = _folders_above(files)
    # What a folder holds, by path in the tree. It is sorted, so that a folder comes before its files.
    members: dict[str, tuple[object, str]] = {}
    for name, file in sorted(files.items()):
        if tool := file.installation:
            layout.links[tool.name] = tool.path
            if name.startswith(tool.name + "/"):
                continue
        if name in members and members[name][0] != _identity(file, graph) and name not in folders:
            layout.clashes.append(_clash(action, name, members[name][1], file.path))
        content = _identity(file, graph) if name in folders or _lies_in(name, members) else None
        if isinstance(content, Tree):
            for inner, entry in content.entries:
                layout.links[f"{name}/{inner}"] = f"{file.on_disk(exec_root)}/{inner}"
                members[f"{name}/{inner}"] = (entry, f"{file.path}/{inner}")
            members[name] = (content, file.path)
        else:
            layout.links[name] = file.on_disk(exec_root)
    for folder in sorted(_folders_above(layout.links) & layout.links.keys()):
        inner = next(name for name in layout.links if name.startswith(folder + "/"))
        raise UserError(f"the runfile {inner} lies inside another, {folder}, which is not a folder")
    return layout


def free_names(action: RunfilesAction, paths: Iterable[str]) -> dict[str, str]:
    """The other names of repositories, less those at which a rule has put something of its own."""
    taken = {path.partition("/")[0] for path in paths} if action.other_names else set()
    return {other: name for other, name in action.other_names.items() if other not in taken and name in taken}


def _identity(file: File, graph: Graph) -> object:
    return file.path if file.installation else graph.content_of(file)


def _lies_in(name: str, members: dict[str, tuple[object, str]]) -> bool:
    return bool(members) and not _folders_above([name]).isdisjoint(members)


def _folders_above(names: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for name in names:
        while (name := name.rpartition("/")[0]) and name not in folders:
            folders.add(name)
    return folders


def _clash(action: RunfilesAction, name: str, loser: str, winner: str) -> str:
    return f"{action.owner}: two different files want the runfiles path {name}; it gets {winner}, not {loser}"
