"""The headings under which the built-in names are listed."""

from typing import NamedTuple

from pybuild.reference.entries import Entry


class Family(NamedTuple):
    title: str
    # Its page in docs/.
    page: str = ""


_GENERAL = Family("General")
_OFFLOAD = Family("CUDA, HIP and embedded code", "cuda-and-hip.md")
# By the package that defines a name.
_FAMILIES = {
    "rules/opencl": Family("Device libraries and kernels", "device-libraries.md"),
    "rules/kernel": Family("Kernel tests", "kernel-tests.md"),
    "rules/cuda": _OFFLOAD,
    "rules/hip": _OFFLOAD,
    "rules/embed": _OFFLOAD,
    "rules/jit": Family("JIT tests", "jit.md"),
    "rules/llvm": Family("TableGen and plugins", "compilers.md"),
    "rules/mlir_python": Family("Python bindings for a dialect", "mlir-python.md"),
    "rules/lit": Family("lit tests", "compilers.md"),
    "rules/hpvm": Family("HPVM", "dnn.md"),
    "rules/target": Family("Typed targets", "targets.md"),
    "rules/cc": Family("C and C++", "cc.md"),
    "rules/clang_tidy": Family("clang-tidy", "insight.md"),
    "rules/release": Family("Releases", "releases.md"),
    "rules/shell": Family("Shell", "cc.md"),
    "rules/python": Family("Python", "dependencies.md"),
}
_KINDS = ("rule", "function", "provider", "aspect", "value")


def by_family(entries: list[Entry]) -> dict[Family, list[Entry]]:
    families: dict[Family, list[Entry]] = {family: [] for family in (*_FAMILIES.values(), _GENERAL)}
    for entry in sorted(entries, key=lambda entry: (_KINDS.index(entry.kind.split()[-1]), entry.name)):
        families[_FAMILIES.get(entry.defined_in.package if entry.defined_in else "", _GENERAL)].append(entry)
    return families
