"""Turns an LLVM version into pins, with conda's solver."""

import asyncio
import multiprocessing
import re
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import rattler
from rattler.exceptions import GatewayError, SolverError
from rattler.package import BuildString

from pybuild.errors import ExitCode, UserError
from pybuild.toolchain.download import channel_url
from pybuild.toolchain.installed import OLDEST_LLVM
from pybuild.toolchain.pins import Package, Pin

CHANNEL = "conda-forge"

# The first package of each gives the repository its version. FileCheck is in llvmdev.
_SPECS = {
    "llvm": ("clangxx={llvm}", "llvm-tools={llvm}", "lld={llvm}", "llvmdev={llvm}"),
    "mlir": ("mlir={llvm}",),
    "onednn": ("onednn",),
    "gtest": ("gtest",),
    "python": ("python=3.12", "lit"),
}
# Solving for an old system, not for this one, gives a pin that a whole team can use.
_SYSTEM = {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"}


def solve_pins(names: Iterable[str], llvm_version: str, platform: str, cache_dir: str) -> dict[str, Pin]:
    """Pins for the repositories `names`, the newest that agree with `llvm_version`."""
    if not re.fullmatch(r"\d+(\.\d+){0,2}", llvm_version) or int(llvm_version.split(".")[0]) < OLDEST_LLVM:
        raise UserError(
            f"'{llvm_version}' is not a supported LLVM version",
            hint=f"give {OLDEST_LLVM} or later, such as 19 or 19.1.7",
            exit_code=ExitCode.BAD_COMMAND_LINE,
        )
    # The solver's threads can abort an interpreter that is shutting down. A forked child never does that.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        outcome = child.submit(_solve_all, tuple(names), llvm_version, platform, cache_dir).result()
    if isinstance(outcome, str):
        raise UserError(outcome, exit_code=ExitCode.ENVIRONMENT)
    return outcome


def _solve_all(names: tuple[str, ...], llvm: str, platform: str, cache_dir: str) -> dict[str, Pin] | str:
    """The pins, or why there are none."""
    gateway = rattler.Gateway(cache_dir=Path(cache_dir, "toolchains", "repodata"))
    pins = {}
    for name in names:
        try:
            pins[name] = asyncio.run(_solve(gateway, [s.format(llvm=llvm) for s in _SPECS[name]], platform))
        except GatewayError as error:
            return f"cannot read the index of {CHANNEL}: {error}"
        except SolverError as error:
            if name == "llvm":
                return f"{CHANNEL} has no LLVM {llvm} for {platform}: {str(error).strip()}"
            pins[name] = Pin(CHANNEL, llvm, ())
        if name == "llvm":
            llvm = pins[name].version
    return pins


async def _solve(gateway: rattler.Gateway, specs: list[str], platform: str) -> Pin:
    records = await rattler.solve(
        [channel_url(CHANNEL)],
        specs,
        gateway=gateway,
        platforms=[rattler.Subdir(platform), "noarch"],
        virtual_packages=[
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), BuildString("0")
            )
            for name, version in _SYSTEM.items()
        ],
    )
    version = next(each.version for each in records if each.name.normalized == specs[0].partition("=")[0])
    packages = (
        Package(f"{each.subdir}/{each.file_name}", (each.sha256 or b"").hex(), each.size or 0)
        for each in records
    )
    return Pin(CHANNEL, str(version), tuple(sorted(packages)))
