"""Which paths of the host a command names, and whether a depfile will account for what it does with them."""

import functools
import re
import shlex
from typing import NamedTuple

from pybuild.api.action import DEFAULT_PATH
from pybuild.execution.keys import Recipe, command_text
from pybuild.host.view import FOLDERS

# Options as every Unix compiler and linker spells them, with what may come between option and path.
_INCLUDE_FOLDER = re.compile(r"(-I|-isystem|-isystem-after|-cxx-isystem|-iquote|-idirafter) ?")
_LIBRARY_FOLDER = re.compile(r"-L ?|-Wl,(.*,)?-L,?")
_INCLUDED_FILE = re.compile(r"(-include|-imacros) ?")
_ONLY_TEXT = re.compile(r"-D ?\w+=.*|-f\w+-prefix-map=.*|(-Wl,(.*,)?)?--?rpath[=, ]([^,]*:)?")
_OPTION_WITH_A_VALUE = re.compile(r"-(X.*|load.*|plugin.*|-.*[^=])")
LINKED_FILE = re.compile(r".*\.(a|o|bc|so[.\d]*)")
_GLUED_OPTIONS = (
    "-[ILBFT]", "-[IL]/", "-isystem", "-isystem-after", "-iquote", "-idirafter", "-include", "-imacros",
    "-isysroot", "-cxx-isystem", r"-stdlib\+\+-isystem", "-iprefix", "-iframework",
)  # fmt: skip
# With this, the compiler's own search paths are the host's.
_HOST_AS_SYSROOT = re.compile(r"sysroot(?<=-[-i]sysroot)(=|[= ]?/[/.]*)(?![^\s,])")
_ESSENTIAL = r"(usr/)?bin/(bash|sh|env)(?![-\w./])"


class HostPaths(NamedTuple):
    # As `Reads` has them.
    files: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()


_NONE = HostPaths()


def host_paths(recipe: Recipe, mount_points: tuple[str, ...]) -> HostPaths | None:
    """None if it names one for some other purpose than to search it, include it or link it."""
    start, line = _start_of_path(mount_points), command_text(recipe)
    if _HOST_AS_SYSROOT.search(line):
        return None
    if not start.search(_without_default_path(line)):
        return _NONE
    if any(start.search(_without_default_path(value)) for value in recipe["env"].values()):
        return None
    files, folders, words = [], [], list(map(_without_default_path, recipe["argv"]))
    try:
        words += (word for text in recipe.get("files", {}).values() for word in shlex.split(text))
    except ValueError:
        return None
    for previous, word in zip(["", *words], words, strict=False):
        for found in start.finditer(word):
            before, path = word[: found.start()] or f"{previous} ", word[found.start() :]
            if _INCLUDE_FOLDER.fullmatch(before):
                folders.append(path.rstrip("/") + "/")
            elif "/.." in path and not _ONLY_TEXT.fullmatch(before):
                # lld's depfile drops `link/..` from a path, and so names another file.
                return None
            elif _LIBRARY_FOLDER.fullmatch(before):
                folders.append(path.partition(",")[0].rstrip("/"))
            elif _INCLUDED_FILE.fullmatch(before) or _is_linked(previous, word, path):
                files.append(path)
            elif not _ONLY_TEXT.fullmatch(before):
                return None
    return HostPaths(tuple(files), tuple(folders))


def paths_in(text: str, mount_points: tuple[str, ...]) -> list[str]:
    """The host's paths in what a command printed."""
    starts = _start_of_path(mount_points).finditer(text)
    return [re.split(r"""[\s:'"`(),>]""", text[found.start() : found.start() + 4096])[0] for found in starts]


def _without_default_path(text: str) -> str:
    """It leads to the essentials too."""
    return text.replace(DEFAULT_PATH, "").replace("PATH=/usr/bin:/bin", "")


def _is_linked(previous: str, word: str, path: str) -> bool:
    """A plug-in is not: it may read anything."""
    return path == word and bool(LINKED_FILE.fullmatch(word)) and not _OPTION_WITH_A_VALUE.fullmatch(previous)


@functools.cache
def _start_of_path(mount_points: tuple[str, ...]) -> re.Pattern[str]:
    """It starts with the slash, for which a search is quick."""
    folders = "|".join(re.escape(folder[1:]) for folder in (*FOLDERS, *mount_points))
    glued = "|".join(f"(?<=(?<![^\\s,]){option}/)" for option in _GLUED_OPTIONS)
    return re.compile(rf"""/(?=({folders})(?![-\w.+]))(?!{_ESSENTIAL})((?<![^\s=,:@"'`<(]/)|{glued})""")
