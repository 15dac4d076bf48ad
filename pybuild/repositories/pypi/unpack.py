"""Installs one wheel as a folder of its own."""

import hashlib
import io
import json
import warnings
import zipfile
from pathlib import Path
from typing import BinaryIO

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.exceptions import InstallerError
from installer.records import RecordEntry
from installer.sources import WheelFile
from installer.utils import Scheme, parse_metadata_file

from pybuild.errors import ExitCode, UserError
from pybuild.repositories import scripts
from pybuild.repositories.build_file import NANOBIND_RUNTIME, module_includes
from pybuild.repositories.bytecode import precompile
from pybuild.repositories.pypi.wheel_set import Wheel
from pybuild.repositories.toolchain.python import minor_of
from pybuild.repositories.wheel_folder import DESCRIPTION, LAYOUT, site_packages

_INTERPRETER = "python3"


class _Destination(SchemeDictionaryDestination):
    def write_to_fs(self, scheme: Scheme, path: str, stream: BinaryIO, is_executable: bool) -> RecordEntry:
        if scheme == "scripts":
            first, content = f"#!{_INTERPRETER}\n".encode(), stream.read()
            is_python = content.startswith(first)
            stream = io.BytesIO(scripts.with_header(content.removeprefix(first)) if is_python else content)
            is_executable |= is_python
        return super().write_to_fs(scheme, path, stream, is_executable)


def identity_of(archive: Path, python_version: str) -> str:
    """The folder holds bytecode, which is for one version of Python."""
    with open(archive, "rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return hashlib.sha256(f"wheel {LAYOUT} {digest} {minor_of(python_version)}".encode()).hexdigest()


def unpack(archive: Path, folder: Path, python: Path, python_version: str) -> None:
    modules = site_packages(python_version)
    headers = f"include/site/python{minor_of(python_version)}/{archive.name.partition('-')[0]}"
    places = {"purelib": modules, "platlib": modules, "scripts": "bin", "headers": headers, "data": ""}
    schemes = {scheme: str(folder / place) for scheme, place in places.items()}
    destination = _Destination(schemes, _INTERPRETER, "posix", overwrite_existing=True)
    try:
        # installer warns of bytecode in a wheel as it leaves that out.
        with WheelFile.open(archive) as source, warnings.catch_warnings(action="ignore"):
            installer.install(source, destination, {"INSTALLER": b"pybuild\n"})
            metadata = parse_metadata_file(source.read_dist_info("METADATA"))
    except (InstallerError, zipfile.BadZipFile, KeyError, ValueError) as error:
        raise UserError(f"cannot install {archive.name}: {error}", exit_code=ExitCode.ENVIRONMENT) from None
    files = sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
    precompile(python, folder / modules, folder)

    programs = [path for path in files if path.startswith("bin/")]
    in_python = [path for path in programs if _is_python(folder / path)]
    wheel = Wheel(
        file=archive.name,
        requires=metadata.get_all("Requires-Dist", []),
        extras=metadata.get_all("Provides-Extra", []),
        scripts=in_python,
        programs=[path for path in programs if path not in in_python],
        includes=module_includes(files) + [each for each in (headers, "include") if (folder / each).is_dir()],
        binding_sources=[path for path in files if path.endswith(NANOBIND_RUNTIME)],
    )
    (folder / DESCRIPTION).write_text(json.dumps(wheel._asdict()))


def _is_python(program: Path) -> bool:
    with open(program, "rb") as file:
        start = file.read(200)
    return start.startswith(scripts.HEADER) or (
        start.startswith(b"#!") and b"python" in start.partition(b"\n")[0]
    )
