"""The headings under which the built-in names are listed."""

from typing import NamedTuple

from pybuild.reference.entries import Entry


class Family(NamedTuple):
    title: str
    # Its page in docs/.
    page: str = ""


_GENERAL = Family("General")
# By the package that defines a name.
_FAMILIES = {
    "rules/opencl": Family("Device libraries and kernels", "device-libraries.md"),
    "rules/jit": Family("JIT tests", "jit.md"),
    "rules/lit": Family("lit tests", "jit.md"),
    "rules/hpvm": Family("HPVM", "dnn.md"),
    "rules/target": Family("Typed targets", "targets.md"),
    "rules/cc": Family("C and C++", "cc.md"),
    "rules/shell": Family("Shell", "cc.md"),
    "rules/python": Family("Python", "cc.md"),
}
_KINDS = ("rule", "function", "provider", "aspect", "value")


def by_family(entries: list[Entry]) -> dict[Family, list[Entry]]:
    families: dict[Family, list[Entry]] = {family: [] for family in (*_FAMILIES.values(), _GENERAL)}
    for entry in sorted(entries, key=lambda entry: (_KINDS.index(entry.kind.split()[-1]), entry.name)):
        families[_FAMILIES.get(entry.defined_in.package if entry.defined_in else "", _GENERAL)].append(entry)
    return families
