"""Installs a pin as a folder whose bytes are the same for every user.

Packages are unpacked once and hard-linked into each prefix that has them. Unlike conda, this writes no
folder name into any file and runs no package's script: the prefix is used at other paths than its own.
"""

import fcntl
import json
import os
import re
import shutil
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

from rattler.exceptions import ExtractError
from rattler.package_streaming import extract

from pybuild.errors import ExitCode, UserError
from pybuild.toolchain.download import download
from pybuild.toolchain.pins import Package, Pin

_PARALLEL_DOWNLOADS = 4
# A gigabyte that only repeats what the shared libraries hold.
_UNUSED = re.compile(r"lib/(lib(LLVM|MLIR|lld)\w*\.a|objects-Release/.*)")

_LAUNCHER = """\
#!/bin/sh
exec "${{0%/*}}/python3" -B -s -P -c 'from {module} import {function} as main; raise SystemExit(main())' "$@"
"""


class _Abandoned(Exception):
    """Ends a download that nothing waits for any more."""


def install(pin: Pin, marker: str, progress: Callable[[int, int], None]) -> None:
    """Makes the prefix that holds `marker` appear, whole or not at all."""
    prefix = Path(marker).parent
    store, scratch = prefix.parent / "packages", prefix.parent / "partial"
    try:
        store.mkdir(parents=True, exist_ok=True)
        with open(prefix.parent / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if os.path.exists(marker):
                return
            # Under the lock, whatever is in these was left by an install that was killed.
            shutil.rmtree(scratch, ignore_errors=True)
            shutil.rmtree(prefix, ignore_errors=True)
            staged = scratch / "prefix"
            staged.mkdir(parents=True)
            try:
                _fetch_missing(pin, store, scratch, progress)
                _link_all([store / package.sha256 for package in pin.packages], staged)
                _precompile_python(staged)
                (staged / os.path.basename(marker)).write_text("".join(f"{p.file}\n" for p in pin.packages))
                staged.rename(prefix)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except (OSError, ExtractError) as error:
        message = f"cannot install a toolchain in {prefix.parent}: {error}"
        raise UserError(message, exit_code=ExitCode.ENVIRONMENT) from None


def _fetch_missing(pin: Pin, store: Path, scratch: Path, progress: Callable[[int, int], None]) -> None:
    arrived = {package: 0 for package in pin.packages if not (store / package.sha256).exists()}
    total = sum(package.size for package in arrived)
    abandoned = threading.Event()

    def fetch(package: Package) -> None:
        def on_bytes(count: int) -> None:
            if abandoned.is_set():
                raise _Abandoned
            arrived[package] = count

        archive, unpacked = scratch / os.path.basename(package.file), scratch / package.sha256
        download(pin.channel, package, str(archive), on_bytes)
        _unpack(archive, unpacked)
        unpacked.rename(store / package.sha256)

    with ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool:
        try:
            pending = {pool.submit(fetch, each) for each in sorted(arrived, key=lambda each: -each.size)}
            while pending:
                finished, pending = wait(pending, 0.1, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                # The bar is full only once all is unpacked.
                progress(min(sum(arrived.values()), total - bool(pending)), total)
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)


def _unpack(archive: Path, folder: Path) -> None:
    extract(archive, folder)
    archive.unlink()
    for path in _listed_files(folder):
        if _UNUSED.fullmatch(path):
            (folder / path).unlink()


def _listed_files(package: Path) -> dict[str, str | None]:
    """Each file of a package, with the text in it that stands for the prefix, if any."""
    entries = json.loads((package / "info/paths.json").read_bytes())["paths"]
    return {
        entry["_path"]: entry.get("prefix_placeholder")
        for entry in entries
        if entry["path_type"] != "directory"
    }


def _link_all(packages: list[Path], prefix: Path) -> None:
    # Pure Python packages go into a folder that the interpreter's package makes.
    for package in sorted(packages, key=lambda package: (package / "site-packages").exists()):
        site_packages = max(prefix.glob("lib/python3.*/site-packages"), default=prefix / "site-packages")
        for path, placeholder in _listed_files(package).items():
            if _UNUSED.fullmatch(path):
                continue
            top, _, rest = path.partition("/")
            destination = site_packages / rest if top == "site-packages" else prefix / path
            destination.parent.mkdir(parents=True, exist_ok=True)
            destination.unlink(missing_ok=True)
            if placeholder and path.endswith(".cfg"):
                # clang reads <CFGDIR> as the folder of the configuration file.
                destination.write_text((package / path).read_text().replace(placeholder, "<CFGDIR>/.."))
            else:
                _link(package / path, destination)
        _write_launchers(package, prefix)


def _link(source: Path, destination: Path) -> None:
    try:
        os.link(source, destination, follow_symlinks=False)
    except OSError:
        # Some file systems have no hard links.
        shutil.copy2(source, destination, follow_symlinks=False)


def _write_launchers(package: Path, prefix: Path) -> None:
    """Scripts for a Python package's entry points, which find the interpreter beside themselves."""
    description = package / "info/link.json"
    if not description.exists():
        return
    for entry_point in json.loads(description.read_bytes()).get("noarch", {}).get("entry_points", ()):
        name, module, function = (part.strip() for part in re.split("[=:]", entry_point))
        launcher = prefix / "bin" / name
        launcher.unlink(missing_ok=True)
        launcher.write_text(_LAUNCHER.format(module=module, function=function))
        launcher.chmod(0o755)


def _precompile_python(prefix: Path) -> None:
    """Python cannot keep bytecode on a read-only mount, and without it would compile on every start."""
    for library in prefix.glob("lib/python3.??"):
        options = ["-f", "-qq", "--invalidation-mode=unchecked-hash", "-x", "idlelib|lib2to3|turtle"]
        command = [prefix / "bin/python3", "-I", "-B", "-m", "compileall", *options, "-s", prefix, library]
        subprocess.run([str(word) for word in command], check=False)
