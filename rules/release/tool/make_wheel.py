"""Writes the wheel that py_wheel describes. It runs in the execution root, with auditwheel's packages."""

import json
import os
import shutil
import stat
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import licenses
import wheel_metadata
from auditwheel.error import WheelToolsError
from auditwheel.wheeltools import rewrite_record
from loader import Loader
from mistake import Mistake, warn
from stripping import strip
from tree import Copy, Text, Tree, is_executable, pack
from wheel_abi import check_abi
from wheel_libraries import WheelLibraries


def _plan(wheel: dict[str, Any]) -> Tree:
    """A wheel cannot hold links, so each is a copy."""
    tree = Tree()
    for place, source in wheel["files"]:
        if os.path.normpath(place).startswith(("/", "..")):
            raise Mistake(f"{source} would be outside the wheel, at {place}")
        walked = (
            os.path.join(parent, name)
            for parent, _, names in os.walk(source, followlinks=True)
            for name in names
        )
        for path in sorted(walked) if os.path.isdir(source) else [source]:
            is_script = place.startswith(f"{wheel['stem']}.data/scripts/")
            tree.add(place + path.removeprefix(source), Copy(path, is_script or is_executable(path)))
    return tree


def _zip(root: str, names: list[str], wheel: dict[str, Any], output: str) -> None:
    with zipfile.ZipFile(output, "w") as archive:
        for name in names:
            status, member = os.stat(path := os.path.join(root, name)), zipfile.ZipInfo(name)
            member.external_attr = (stat.S_IFREG | stat.S_IMODE(status.st_mode)) << 16
            member.compress_type = zipfile.ZIP_DEFLATED if wheel["compress"] else zipfile.ZIP_STORED
            member.file_size = status.st_size
            with (
                open(path, "rb") as file,
                archive.open(member, "w", force_zip64=wheel["force_zip64"]) as inside,
            ):
                shutil.copyfileobj(file, inside)


def _add_metadata(tree: Tree, wheel: dict[str, Any], info: str, is_pure: bool) -> None:
    metadata = wheel_metadata.metadata(wheel)
    tree.add(f"{info}/METADATA", Text(wheel_metadata.metadata_file(metadata)))
    for warning in wheel_metadata.left_out(wheel, metadata):
        warn(warning)
    tree.add(f"{info}/WHEEL", Text(wheel_metadata.wheel_file(wheel["tags"], is_pure)))
    if wheel["entry_points"]:
        tree.add(f"{info}/entry_points.txt", Text(wheel_metadata.entry_points(wheel["entry_points"])))
    remedy = "put it in licenses/{}/ with `extra_distinfo_files`"
    licenses.gather(tree, wheel, tree.sources().values(), f"{info}/licenses", remedy)
    if f"{info}/RECORD" in tree.entries:
        raise Mistake("extra_distinfo_files: the wheel has a RECORD of its own")
    tree.add(f"{info}/RECORD", Text(""))


def _pack_debug(debug_root: str, stem: str, archive: str) -> None:
    """It is to be unpacked in site-packages, where pip also puts what is in these two folders."""
    for scheme in ("platlib", "purelib"):
        if os.path.isdir(folder := f"{debug_root}/{stem}.data/{scheme}"):
            shutil.copytree(folder, debug_root, dirs_exist_ok=True)
            shutil.rmtree(folder)
            if not os.listdir(parent := os.path.dirname(folder)):
                os.rmdir(parent)
    pack(debug_root, "", archive)


def make_wheel(wheel: dict[str, Any], output: str, debug_archive: str = "") -> None:
    tree, info, platform = _plan(wheel), f"{wheel['stem']}.dist-info", wheel["tags"][2]
    loader, folder = Loader(wheel["patchelf"], wheel["loadable"]), wheel["stem"].partition("-")[0] + ".libs"
    libraries = WheelLibraries(tree, loader, platform, wheel["external_libraries"], folder)
    libraries.add()
    check_abi(wheel, loader, libraries.own)
    _add_metadata(tree, wheel, info, is_pure=not libraries.own and platform == "any")
    with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as debug_root:
        tree.write(root)
        strip(wheel, tree.sources(), root, debug_root)
        libraries.edit(root)
        try:
            rewrite_record(Path(root))
        except WheelToolsError:
            raise Mistake(f"deps: a wheel can have no other .dist-info folder beside {info}") from None
        last = {name: (name.startswith(f"{info}/"), name == f"{info}/RECORD", name) for name in tree.entries}
        _zip(root, sorted(last, key=last.__getitem__), wheel, output)
        if debug_archive:
            _pack_debug(debug_root, wheel["stem"], debug_archive)


if __name__ == "__main__":
    with open(sys.argv[1], "rb") as description:
        try:
            make_wheel(json.load(description), *sys.argv[2:])
        except (Mistake, OSError) as error:
            sys.exit(str(error))
