"""Where things lie in the work folder."""

from __future__ import annotations

import functools
import os
import re

SOURCE, BUILD = "source", "build"
# What pybuild adds to the build folder.
OWN = f"{BUILD}/.pybuild"
# The names of the programs by which a library's usage requirements are found start so.
PROBE = "pybuild-probe-"


class Mistake(Exception):
    """Something that the user can put right."""


@functools.cache
def work() -> str:
    """It is asked first while that is the working folder."""
    return os.getcwd()


def inside(path: str) -> str:
    """From the work folder, for a path of build.ninja. One that lies outside stays absolute."""
    return os.path.normpath(os.path.join(work(), BUILD, path)).removeprefix(work() + "/")


@functools.cache
def _toolchains() -> dict[str, str]:
    folder = f"{os.path.dirname(work())}/external"
    links = {f"{folder}/{name}": name for name in os.listdir(folder) if os.path.islink(f"{folder}/{name}")}
    return links | {os.path.realpath(link): name for link, name in links.items()}


def in_toolchain(path: str) -> tuple[str, str] | None:
    """The name of the pinned repository that it lies in, and its path there."""
    for folder, name in _toolchains().items():
        if f"{path}/".startswith(f"{folder}/"):
            return name, os.path.relpath(path, folder)
    return None


def unique_label(name: str, taken: set[str], suffix: str) -> str:
    """A name that a target can have, which is then taken."""
    parts = re.sub(r"[\x00-\x1f\x7f:\\\ud800-\udfff]", "_", name).split("/")
    label = "_".join(parts)[:200]
    while label in taken or not label.strip("."):
        label += suffix
    taken.add(label)
    return label
