"""Writes the BUILD files that are laid over installed packages."""

import json
import os
import re
from collections.abc import Iterable, Mapping

from pybuild.repositories import ids
from pybuild.repositories.source import Provided

PUBLIC = 'package(default_visibility = ["//visibility:public"])\n'
HEADER = f'load("@@pybuild//rules/packages:installed.bzl", "installed_package")\n\n{PUBLIC}'
CONDITION = f"@@{ids.spelled(ids.Part('pybuild', 'pythons'))}//:is_python_{{}}"

# Wheels have no common place for headers. These are where numpy, pybind11, nanobind and torch have them.
_MODULE_HEADER = re.compile(r"((?:.*/)?site-packages/(?:[^/]+/)+?include)/.*\.(?:h|hpp)")
NANOBIND_RUNTIME = "site-packages/nanobind/src/nb_combined.cpp"


def literal(value: object) -> str:
    """Plain data, as Starlark."""
    return repr(value) if value is None or isinstance(value, bool) else json.dumps(value, ensure_ascii=False)


def constants(values: Mapping[str, object]) -> str:
    """A .bzl file of plain data."""
    return "".join(f"{name} = {literal(value)}\n" for name, value in values.items())


def rule(kind: str, **attributes: object) -> str:
    """A call, without the attributes that are empty."""
    lines = (f"    {name} = {literal(value)},\n" for name, value in attributes.items() if value)
    return f"\n{kind}(\n{''.join(lines)})\n"


def chosen_alias(name: str, choices: Mapping[str, str], complaint: str = "") -> str:
    actual = f"select({literal(choices)}, no_match_error = {literal(complaint)})"
    return f"\nalias(\n    name = {literal(name)},\n    actual = {actual},\n)\n"


def without_files(overlay: Mapping[str, str], cache_dir: str) -> Provided:
    """A repository of nothing but BUILD and .bzl files."""
    os.makedirs(empty := f"{cache_dir}/empty", exist_ok=True)
    return Provided(empty, overlay)


def module_includes(files: Iterable[str]) -> list[str]:
    """The folders of C headers that Python packages hold."""
    found = (_MODULE_HEADER.fullmatch(path) for path in files if "/include/" in path)
    return sorted({match[1] for match in found if match})


def binding_runtime(sources: list[str], includes: list[str], anchor: str) -> str:
    """The library `binding_runtime`, if there are `sources`: nanobind's users have to build it."""
    if not sources:
        return ""
    return rule("installed_package", name="binding_headers", anchor=anchor, includes=includes) + rule(
        "cc_library",
        name="binding_runtime",
        srcs=sources,
        copts=["-fvisibility=hidden", "-fno-strict-aliasing"],
        linkstatic=True,
        deps=[":binding_headers", "@@pybuild//rules/python/cc:headers"],
    )
