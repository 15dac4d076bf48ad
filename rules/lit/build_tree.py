"""Lays a test's runfiles out as a lit configuration expects them: a source tree and a CMake build tree."""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# lit pastes paths into RUN lines unquoted, so those that it is shown must be free of these.
SHELL_SYNTAX = re.compile(r"[^\w./+-]")

_SHARED_LIBRARY = re.compile(r"(.*\.so)[.\d]*")
_LOADER = '#!/bin/sh\nexec {program} {options} "$@"\n'
_ABSENT = '#!/bin/sh\necho "the LLVM in use has no {name}; install it there" >&2\nexit 127\n'
_CLANG_LOADER = "#!/bin/bash\nprogram={program} options=({options})\n"


@dataclass(frozen=True)
class Tree:
    runfiles: Path
    workspace: Path
    source: Path
    # Holds bin/ with every program, and lib/ with every plugin and shared library.
    build: Path
    llvm: Path


def lay_out(scratch: Path, plan: dict[str, Any]) -> Tree:
    runfiles = scratch / "runfiles"
    parts = Path(os.path.normpath(Path(Path.cwd().name, plan["source"]))).parts
    source = _mirror(Path.cwd().parent, runfiles, parts)
    workspace = runfiles / Path.cwd().name

    def locate(path: str) -> Path:
        return Path(os.path.normpath(workspace / path))

    llvm_bin = locate(plan["llvm"])
    programs = {program.name: program for program in llvm_bin.iterdir()}
    programs |= {name: locate(path) for name, path in plan["programs"].items()}
    libraries = {}
    for library in map(locate, plan["libraries"]):
        if named := _SHARED_LIBRARY.fullmatch(library.name):
            libraries[library.name] = libraries[named[1]] = library

    build = scratch / "build"
    for folder, links in (("bin", programs), ("lib", libraries)):
        (build / folder).mkdir(parents=True)
        for name, file in links.items():
            (build / folder / name).symlink_to(file)
    plugins = {locate(library): locate(listing).read_text().split() for library, listing in plan["plugins"]}
    _load_plugins(plugins, plan["plugin_options"], build / "bin")
    # Otherwise RUN lines would find the system's, which is of another LLVM.
    for name in set(plan["promised"]) - programs.keys():
        (build / "bin" / name).write_text(_ABSENT.format(name=name), encoding="utf-8")
        (build / "bin" / name).chmod(0o755)
    return Tree(runfiles, workspace, source, build, llvm_bin.parent)


def _mirror(original: Path, copy: Path, parts: tuple[str, ...]) -> Path:
    """Repeats a tree with links. The folders along `parts` are new: writable, and plainly named."""
    for part in parts:
        plain = SHELL_SYNTAX.sub("_", part)
        copy.mkdir()
        for entry in original.iterdir():
            if entry.name != plain:
                (copy / entry.name).symlink_to(entry)
        original, copy = original / part, copy / plain
    copy.symlink_to(original)
    return copy


def _load_plugins(plugins: dict[Path, list[str]], options: dict[str, dict[str, str]], folder: Path) -> None:
    """Puts a script that loads the plugins in the place of each program that has a use for one."""
    unused = set(plugins)
    for name, by_entry_point in (options | {"clang++": options["clang"]}).items():
        link = folder / name
        loaded = [
            (option, plugin)
            for plugin, entry_points in plugins.items()
            for entry_point, option in by_entry_point.items()
            if entry_point in entry_points
        ]
        if not loaded or not link.exists():
            continue
        unused -= {plugin for _, plugin in loaded}
        is_clang = name.startswith("clang")
        script = (_CLANG_LOADER if is_clang else _LOADER).format(
            program=shlex.quote(str(link.readlink())),
            options=shlex.join(f"{option}={plugin}" for option, plugin in loaded),
        )
        if is_clang:
            script += Path(__file__).with_name("load_into_clang.sh").read_text(encoding="utf-8")
        link.unlink()
        link.write_text(script, encoding="utf-8")
        link.chmod(0o755)
    for plugin in sorted(unused):
        print(f"note: this test has no program that loads {plugin.name}; mlir-opt can be listed in `tools`")
