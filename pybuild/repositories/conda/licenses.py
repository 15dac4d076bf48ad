"""Gives a prefix the licences of its packages, which a release ships with their libraries."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from pybuild.repositories.conda.package import Package
from pybuild.repositories.conda.unpacked import PackagedFile

# In each prefix, with a folder for each package. rules/release/tool/licenses.py reads it.
LICENSES = "pybuild-licenses"
_DESCRIPTION = "pybuild-package.json"
_LIBRARY = re.compile(r".*\.(a|bc|so[.\d]*)")
# GCC's libraries have their licence only here.
_INSTALLED = "share/licenses/"


def write_licenses(
    packages: Iterable[Package], store: Path, prefix: Path, files: Mapping[str, list[PackagedFile]]
) -> None:
    """`files` has each package's, by their paths in the prefix."""
    for package in packages:
        unpacked, folder = (store / package.sha256).resolve(), prefix / LICENSES / package.name
        paths = [file.path for file in files[package.name]]
        packed = unpacked / "info/licenses"
        texts = {path.relative_to(packed): path for path in packed.rglob("*")} or {
            Path(path.removeprefix(_INSTALLED)): unpacked / path
            for path in paths
            if path.startswith(_INSTALLED)
        }
        folder.mkdir(parents=True)
        for name, text in texts.items():
            if text.is_file() and text.resolve().is_relative_to(unpacked) and str(name) != _DESCRIPTION:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                # A copy, since the package has no checksum by which a write to it would be noticed.
                shutil.copyfile(text, folder / name)
        description = {
            "name": package.name,
            "version": package.version,
            "license": json.loads((unpacked / "info/index.json").read_bytes()).get("license") or "",
            "files": [path for path in paths if _LIBRARY.fullmatch(path) or _is_program(f"{prefix}/{path}")],
        }
        (folder / _DESCRIPTION).write_text(json.dumps(description))


def _is_program(path: str) -> bool:
    return os.path.isfile(path) and bool(os.stat(path).st_mode & 0o100)
