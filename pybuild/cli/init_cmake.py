"""The files that `pybuild init --from=cmake` writes."""

import json
import os
import re

from pybuild.errors import ExitCode, UserError
from pybuild.repositories.catalog import BUILD_FILES

_MODULE = """\
# CMake stays the source of truth. The attributes are in pybuild's docs/cmake.md.
cmake_project = use_repo_rule("@pybuild//rules:cmake.bzl", "cmake_project")

cmake_project(
{attributes})
"""
_BUILD = 'load("@project//:targets.bzl", "cmake_targets")\n\ncmake_targets()\n'
_OPTIONAL = ("source_dir", "preset", "toolchain")
_DEFINITION = re.compile(r"([^=:]+(?::[A-Z]+)?)=(.*)", re.DOTALL)


def files_for_cmake(root: str, definitions: tuple[str, ...], settings: dict[str, str]) -> dict[str, str]:
    """`settings` are further attributes of `cmake_project`; an empty one is left out."""
    path = os.path.relpath(settings["path"] or root, root)
    source = os.path.normpath(os.path.join(root, path, settings["source_dir"]))
    attributes = {"name": "project", "path": path} | {
        name: settings[name] for name in _OPTIONAL if settings[name]
    }
    if not os.path.isfile(f"{source}/CMakeLists.txt"):
        raise _mistake(f"there is no CMakeLists.txt in {source}", "--source_dir names the folder that has it")
    lines = [f"{name} = {_text(value)}" for name, value in attributes.items()]
    if options := [_option(definition, source) for definition in definitions]:
        entries = "".join(
            f"        {_text(name)}: {_text(value)},\n" for name, value in dict(options).items()
        )
        lines.append(f"options = {{\n{entries}    }}")
    module = _MODULE.format(attributes="".join(f"    {line},\n" for line in lines))
    for name in ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel", *BUILD_FILES):
        if os.path.isfile(f"{root}/{name}"):
            hint = "start the workspace beside it: pybuild init --from=cmake --path=. ../NAME"
            raise _mistake(f"{root} has a {name} already", hint)
    files = {"MODULE.bazel": module, "BUILD.bazel": _BUILD}
    if packages := _packages_below(root):
        files[".bazelignore"] = (
            "# Their BUILD files are for another build. CMake sees them all the same.\n"
            + "".join(f"{package}\n" for package in packages)
        )
    return files


def _option(definition: str, source: str) -> tuple[str, str]:
    if not (found := _DEFINITION.fullmatch(definition)):
        raise _mistake(f"-D{definition} has no value", "write -DNAME=VALUE")
    # So that it holds in every clone.
    return found[1], re.sub(rf"(?<![^;=\s]){re.escape(source)}(?![^/;\s])", "${sourceDir}", found[2])


def _packages_below(root: str) -> list[str]:
    """The outermost, since `//...` would take them for this build's."""
    packages = []
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(name for name in inner if name != ".git")
        if not set(names).isdisjoint(BUILD_FILES):
            packages.append(os.path.relpath(folder, root))
            inner.clear()
    return packages


def _text(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _mistake(message: str, hint: str) -> UserError:
    return UserError(message, hint=hint, exit_code=ExitCode.BAD_COMMAND_LINE)
