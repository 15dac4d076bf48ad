"""Copies the files of a wheel whose paths match: wheel_files.py WHEEL PATTERN FOLDER.

WHEEL is an archive, or the folder in which pybuild has installed one.
"""

from __future__ import annotations

import csv
import os
import re
import shutil
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path


def installed_files(root: Path) -> Iterator[tuple[str, Path]]:
    """Each file's path in the archive, and where it is now. Scripts are left out: installing changed them."""
    (record,) = root.glob("lib/*/site-packages/*.dist-info/RECORD")
    metadata, modules = record.parent.name, record.parent.parent
    data = metadata.removesuffix(".dist-info") + ".data"
    for path, *_ in csv.reader(record.read_text(encoding="utf-8").splitlines()):
        parts = Path(os.path.relpath(modules / path, root)).parts
        if not path.startswith("../"):
            if path != f"{metadata}/INSTALLER":
                yield path, modules / path
        elif parts[:2] == ("include", "site"):
            yield "/".join((data, "headers", *parts[4:])), root.joinpath(*parts)
        elif parts[0] != "bin":
            yield "/".join((data, "data", *parts)), root.joinpath(*parts)


def copy(wheel: Path, pattern: re.Pattern[str], folder: Path) -> None:
    if wheel.is_dir():
        for name, file in installed_files(wheel):
            if pattern.match(name):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, folder / name)
    else:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder, filter(pattern.match, archive.namelist()))


if __name__ == "__main__":
    wheel, pattern, folder = sys.argv[1:]
    try:
        copy(Path(wheel), re.compile(pattern), Path(folder))
    except re.error as error:
        sys.exit(f"pattern: {pattern!r} is not a regular expression: {error}")
    except zipfile.BadZipFile as error:
        sys.exit(f"whl: {wheel} is not a wheel: {error}")
