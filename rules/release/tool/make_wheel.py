"""Writes the wheel that py_wheel describes. It runs in the execution root, with auditwheel's packages."""

import base64
import csv
import hashlib
import io
import json
import os
import shutil
import stat
import sys
import tempfile
import zipfile
from typing import Any

import wheel_metadata
from loader import Loader
from mistake import Mistake
from tree import Copy, Text, Tree, is_executable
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


def _zip(root: str, names: list[str], record: str, wheel: dict[str, Any], output: str) -> None:
    def member(name: str, mode: int) -> zipfile.ZipInfo:
        info = zipfile.ZipInfo(name)
        info.external_attr = (stat.S_IFREG | mode) << 16
        info.compress_type = zipfile.ZIP_DEFLATED if wheel["compress"] else zipfile.ZIP_STORED
        return info

    listing = io.StringIO()
    rows = csv.writer(listing, lineterminator="\n")
    with zipfile.ZipFile(output, "w") as archive:
        for name in names:
            status = os.stat(path := os.path.join(root, name))
            info = member(name, stat.S_IMODE(status.st_mode))
            info.file_size = status.st_size
            with (
                open(path, "rb") as file,
                archive.open(info, "w", force_zip64=wheel["force_zip64"]) as inside,
            ):
                shutil.copyfileobj(file, inside)
                file.seek(0)
                digest = base64.urlsafe_b64encode(hashlib.file_digest(file, "sha256").digest())
            rows.writerow([name, "sha256=" + digest.decode().rstrip("="), status.st_size])
        rows.writerow([record, "", ""])
        archive.writestr(member(record, 0o644), listing.getvalue())


def make_wheel(wheel: dict[str, Any], output: str) -> None:
    tree, info = _plan(wheel), f"{wheel['stem']}.dist-info"
    libraries = WheelLibraries(
        tree,
        Loader(wheel["patchelf"], wheel["loadable"]),
        wheel["tags"][2],
        wheel["external_libraries"],
        wheel["stem"].partition("-")[0] + ".libs",
    )
    libraries.add()
    tree.add(f"{info}/METADATA", Text(wheel_metadata.metadata(wheel)))
    for warning in wheel_metadata.left_out(wheel):
        print(f"WARNING: {warning}", file=sys.stderr)
    is_pure = libraries.is_pure and wheel["tags"][2] == "any"
    tree.add(f"{info}/WHEEL", Text(wheel_metadata.wheel_file(wheel["tags"], is_pure)))
    if wheel["entry_points"]:
        tree.add(f"{info}/entry_points.txt", Text(wheel_metadata.entry_points(wheel["entry_points"])))
    if f"{info}/RECORD" in tree.entries:
        raise Mistake("extra_distinfo_files: the wheel has a RECORD of its own")
    with tempfile.TemporaryDirectory() as root:
        tree.write(root)
        libraries.edit(root)
        names = sorted(tree.entries, key=lambda name: (name.startswith(f"{info}/"), name))
        _zip(root, names, f"{info}/RECORD", wheel, output)


if __name__ == "__main__":
    with open(sys.argv[1], "rb") as description:
        try:
            make_wheel(json.load(description), sys.argv[2])
        except (Mistake, OSError) as error:
            sys.exit(str(error))
