"""Checks a wheel's ABI tag, which was chosen before its libraries were built, against what they export."""

import os
from collections.abc import Mapping
from typing import Any

import elf
from loader import Loader
from mistake import Mistake, warn


def _entry_points(place: str) -> list[str]:
    """The functions by which Python would import the file."""
    folder, file = os.path.split(place)
    name = file.partition(".")[0]
    name = os.path.basename(folder) if name == "__init__" else name
    suffix = f"_{name}" if name.isascii() else "U_" + name.encode("punycode").decode()
    return [start + suffix.replace("-", "_") for start in ("PyInit", "PyModExport")]


def _is_extension(loader: Loader, place: str, source: str) -> bool:
    """Python also finds the function in a library that the module loads."""
    paths = [source, *(each.path for each in loader.closure([source])[0].values())]
    return any(elf.exports(path, name) for path in paths for name in _entry_points(place))


def check_abi(wheel: dict[str, Any], loader: Loader, code: Mapping[str, str]) -> None:
    """`code` has the source of each of the wheel's own programs and libraries, by its place."""
    _, abi, platform = wheel["tags"]
    extension = next((place for place, source in code.items() if _is_extension(loader, place, source)), "")
    if extension and abi == "none":
        problem = (
            f"{extension} is an extension module, and the ABI 'none' would let any Python install the wheel;"
            f' name the Python that it is built for, as in python_tag = "{wheel["python"]}",'
            f' abi = "{wheel["python"]}"'
        )
        if wheel["abi_was_chosen"]:
            raise Mistake(f"abi: {problem}")
        warn(f"{wheel['label']}: {problem}")
    elif not extension and abi != "none" and wheel["abi_was_chosen"]:
        warn(
            f"{wheel['label']} is tagged {abi}, as a library looked like an extension module, but it has"
            f' none: to let any Python install it, say platform = "{platform}"'
        )
