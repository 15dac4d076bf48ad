"""Installs one wheel as a folder of its own."""

import hashlib
import json
import warnings
import zipfile
from pathlib import Path

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.exceptions import InstallerError
from installer.sources import WheelFile
from installer.utils import parse_metadata_file

from pybuild.errors import ExitCode, UserError
from pybuild.repositories.build_file import NANOBIND_RUNTIME, module_includes
from pybuild.repositories.bytecode import precompile
from pybuild.repositories.pypi.wheel_set import DESCRIPTION, Wheel

# Part of every identity. Raise it when the same wheel comes to be laid out differently.
_LAYOUT = 1
_FOLDERS = {
    "purelib": "site-packages",
    "platlib": "site-packages",
    "scripts": "bin",
    "headers": "include",
    "data": "data",
}


def identity_of(archive: Path, python_version: str) -> str:
    """The folder holds bytecode, which is for one version of Python."""
    with open(archive, "rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    minor = ".".join(python_version.split(".")[:2])
    return hashlib.sha256(f"wheel {_LAYOUT} {digest} {minor}".encode()).hexdigest()


def unpack(archive: Path, folder: Path, python: Path) -> None:
    schemes = {scheme: str(folder / name) for scheme, name in _FOLDERS.items()}
    destination = SchemeDictionaryDestination(schemes, "python3", "posix", overwrite_existing=True)
    try:
        # installer warns of bytecode in a wheel as it leaves that out.
        with WheelFile.open(archive) as source, warnings.catch_warnings(action="ignore"):
            installer.install(source, destination, {})
            metadata = parse_metadata_file(source.read_dist_info("METADATA"))
    except (InstallerError, zipfile.BadZipFile, KeyError, ValueError) as error:
        raise UserError(f"cannot install {archive.name}: {error}", exit_code=ExitCode.ENVIRONMENT) from None
    files = sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
    precompile(python, folder / "site-packages", folder)

    programs = [path for path in files if path.startswith("bin/")]
    scripts = [path for path in programs if _is_python(folder / path)]
    wheel = Wheel(
        file=archive.name,
        requires=metadata.get_all("Requires-Dist", []),
        extras=metadata.get_all("Provides-Extra", []),
        scripts=scripts,
        programs=[path for path in programs if path not in scripts],
        includes=module_includes(files) + (["include"] if (folder / "include").exists() else []),
        binding_sources=[path for path in files if path.endswith(NANOBIND_RUNTIME)],
    )
    (folder / DESCRIPTION).write_text(json.dumps(wheel._asdict()))


def _is_python(program: Path) -> bool:
    with open(program, "rb") as file:
        first_line = file.readline(200)
    return first_line.startswith(b"#!") and b"python" in first_line
