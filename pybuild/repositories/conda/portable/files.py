"""Finds the files that look in the folder of the machine that built them, and replaces each."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from pybuild.repositories.conda.portable.binary import looks_in_builders_home, portable_binary
from pybuild.repositories.conda.portable.places import BUILDERS_HOME, NOWHERE
from pybuild.repositories.conda.portable.python import portable_ssl
from pybuild.repositories.conda.portable.text import portable_text
from pybuild.repositories.conda.recording import replace_file
from pybuild.repositories.conda.unpacked import PackagedFile

_PROGRAM_OR_LIBRARY = re.compile(r"(^|/)(s?bin|libexec)/|\.so[.\d]*$")
_SSL_MODULE = re.compile(r"lib/python3\.\w+/ssl\.py")


def make_portable(prefix: Path, files: Iterable[PackagedFile]) -> None:
    """Call it before modules are compiled. What it writes depends on neither the folder nor the machine."""
    for file in files:
        path = prefix / file.path
        if not path.is_symlink() and (content := _edited(path, file)) is not None:
            replace_file(path, content.replace(BUILDERS_HOME + b"/", NOWHERE + b"/"))


def _edited(path: Path, file: PackagedFile) -> bytes | None:
    if file.placeholder:
        edit = portable_binary if file.is_binary else portable_text
        return edit(file.path, path.read_bytes(), os.fsencode(file.placeholder))
    if _SSL_MODULE.fullmatch(file.path):
        return portable_ssl(path.read_bytes())
    # Its package does not say that its strings may be shortened, so only their start is replaced.
    if _PROGRAM_OR_LIBRARY.search(file.path) and looks_in_builders_home(path):
        return path.read_bytes()
    return None
