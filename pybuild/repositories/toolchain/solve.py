"""Turns an LLVM version into pins."""

import re
from collections.abc import Iterable

from pybuild.errors import ExitCode, UserError
from pybuild.repositories.conda.package import DEFAULT_CHANNEL, Package, name_in
from pybuild.repositories.conda.solve import Problem, Solution, Unsolvable, solve
from pybuild.repositories.toolchain.installed import OLDEST_LLVM
from pybuild.repositories.toolchain.pins import Pin

# The first package of each gives the repository its version. FileCheck is in llvmdev.
_SPECS = {
    "llvm": ("clangxx={llvm}", "llvm-tools={llvm}", "lld={llvm}", "llvmdev={llvm}"),
    "mlir": ("mlir={llvm}",),
    "onednn": ("onednn",),
    "gtest": ("gtest",),
    "python": ("python=3.12", "lit"),
    # clang's wrapper around CUDA's headers includes one of cuRAND's.
    "cuda": (
        "cuda-nvcc-tools={cuda}",
        "cuda-nvcc-dev_{platform}",
        "cuda-nvvm-tools",
        "cuda-crt-dev_{platform}",
        "cuda-cudart-dev_{platform}",
        "cuda-cuobjdump",
        "libcurand-dev",
    ),
    # They look for stddef.h and clang's other headers beside themselves.
    "clang_tools": ("clang-tools={llvm}", "clang-{major}={llvm}"),
    "rocm_device_libs": ("rocm-device-libs=6",),
    "spirv_tools": ("spirv-tools",),
    "opencl": ("ocl-icd", "opencl-headers"),
    "pocl": ("pocl-cpu", "ocl-icd"),
    # 0.18 damages some of the libraries that it edits.
    "patchelf": ("patchelf !=0.18.*",),
    "auditwheel": ("auditwheel", "python=3.12"),
    "pkgconf": ("pkgconf",),
    "cmake": ("cmake={cmake}", "ninja"),
    # With all that the CMake packages of LLVM, Clang and MLIR name.
    "llvm_sdk": (
        "clangxx={llvm}",
        "llvm-tools={llvm}",
        "lld={llvm}",
        "llvmdev={llvm}",
        "clangdev={llvm}",
        "mlir={llvm}",
        "zlib",
        "zstd",
    ),
}
# Large packages that the solver brings along, and that nothing in the repository's BUILD file needs.
_LEFT_OUT = {
    "cuda": r"libcurand",
    "clang_tools": r"libclang13|clang-format.*|compiler-rt.*",
    "rocm_device_libs": r"(?!rocm-device-libs).*",
}
DEFAULT_CUDA = "12.8"
# The last that still configures projects that were written for versions before 3.5.
DEFAULT_CMAKE = "3.31"
PRODUCTS = {"llvm": "LLVM", "cuda": "CUDA", "cmake": "CMake"}
_VERSION = re.compile(r"\d+(\.\d+){0,2}")


def solve_pins(
    names: Iterable[str],
    llvm_version: str,
    platform: str,
    cache_dir: str,
    cuda_version: str = DEFAULT_CUDA,
    cmake_version: str = DEFAULT_CMAKE,
) -> dict[str, Pin]:
    """Pins for the repositories `names`, the newest that agree with the versions."""
    for product, given, examples in (
        ("CUDA", cuda_version, "12 or 12.4"),
        ("CMake", cmake_version, "4 or 4.1"),
    ):
        if not _VERSION.fullmatch(given):
            raise UserError(
                f"'{given}' is not a {product} version",
                hint=f"give one such as {examples}",
                exit_code=ExitCode.BAD_COMMAND_LINE,
            )
    if not _VERSION.fullmatch(llvm_version) or int(llvm_version.split(".")[0]) < OLDEST_LLVM:
        raise UserError(
            f"'{llvm_version}' is not a supported LLVM version",
            hint=f"give {OLDEST_LLVM} or later, such as 19 or 19.1.7",
            exit_code=ExitCode.BAD_COMMAND_LINE,
        )
    pins, llvm = {}, llvm_version
    for name in (names := tuple(names)):
        versions = {"llvm": llvm, "cuda": cuda_version, "cmake": cmake_version}
        major = llvm.partition(".")[0]
        specs = tuple(spec.format(**versions, major=major, platform=platform) for spec in _SPECS[name])
        try:
            solution = solve(Problem(specs, platform), cache_dir)
        except Unsolvable as error:
            if name == "llvm" or (name in versions and len(names) == 1):
                wanted = f"{PRODUCTS[name]} {versions[name]}"
                message = f"{DEFAULT_CHANNEL} has no {wanted} for {platform}: {error.message}"
                raise UserError(message, exit_code=ExitCode.ENVIRONMENT) from None
            pins[name] = Pin(DEFAULT_CHANNEL, llvm, ())
            continue
        version = next(each.version for each in solution if each.name == name_in(specs[0]))
        packages = sorted(_needed(solution, specs, _LEFT_OUT.get(name, "")))
        pins[name] = Pin(DEFAULT_CHANNEL, version, tuple(packages))
        if name == "llvm":
            llvm = version
    return pins


def _needed(solution: Solution, specs: tuple[str, ...], left_out: str) -> list[Package]:
    """The packages that `specs` depend on, other than through one whose name matches `left_out`."""
    unreached = {each.name: each for each in solution}
    needed, pending = [], list(map(name_in, specs))
    while pending:
        name = pending.pop()
        if name in unreached and not re.fullmatch(left_out, name):
            needed.append(unreached.pop(name))
            pending += solution[needed[-1]]
    return needed
