"""What programs and shared libraries say of themselves."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from mistake import Mistake

# The processors that Linux runs on, as wheels name them. A GPU's code object is an ELF file too.
PROCESSORS = {"EM_X86_64": "x86_64", "EM_AARCH64": "aarch64", "EM_PPC64": "ppc64le", "EM_RISCV": "riscv64"}


class Dynamic(NamedTuple):
    needed: list[str]
    search_path: list[str]
    soname: str


@contextlib.contextmanager
def _opened(path: str) -> Iterator[ELFFile]:
    with open(path, "rb") as file:
        try:
            yield ELFFile(file)
        except (ELFError, ValueError, OverflowError) as error:
            raise Mistake(f"cannot read {path}: {error}") from None


@functools.cache
def _machine_of(path: str) -> str:
    """Empty for anything but a program or a shared library."""
    if not os.path.isfile(path):
        return ""
    try:
        with _opened(path) as elf:
            return str(elf["e_machine"]) if elf["e_type"] in ("ET_EXEC", "ET_DYN") else ""
    except Mistake:
        return ""


def is_linked(path: str) -> bool:
    """Whether it is an ELF program or shared library."""
    return bool(_machine_of(path))


def processor_of(path: str) -> str:
    """A value of `PROCESSORS`, or ""."""
    return PROCESSORS.get(_machine_of(path), "")


@functools.cache
def dynamic_of(path: str) -> Dynamic:
    if not is_linked(path):
        return Dynamic([], [], "")
    with _opened(path) as elf:
        # In a file of debug information, the segment is empty.
        segments = [each for each in elf.iter_segments("PT_DYNAMIC") if each["p_filesz"]]
        tags = [tag for segment in segments for tag in segment.iter_tags()]

    def texts(name: str) -> list[str]:
        return [getattr(tag, name) for tag in tags if hasattr(tag, name)]

    search_path = ":".join(texts("runpath") or texts("rpath"))
    return Dynamic(texts("needed"), search_path.split(":") if search_path else [], "".join(texts("soname")))


def exports(path: str, name: str) -> bool:
    with _opened(path) as elf:
        tables = (each for each in elf.iter_sections() if each["sh_type"] in ("SHT_GNU_HASH", "SHT_HASH"))
        symbols = (table.get_symbol(name) for table in tables)
        return any(symbol and symbol["st_shndx"] != "SHN_UNDEF" for symbol in symbols)


def versions_needed(path: str) -> dict[str, list[str]]:
    """By the name of the library that is to have them."""
    with _opened(path) as elf:
        needs = (need for section in elf.iter_sections("SHT_GNU_verneed") for need in section.iter_versions())
        return {library.name: [each.name for each in versions] for library, versions in needs}


def versions_defined(path: str) -> set[str]:
    with _opened(path) as elf:
        defined = (
            each for section in elf.iter_sections("SHT_GNU_verdef") for each in section.iter_versions()
        )
        # The first is the library's own name.
        return set([next(names).name for _, names in defined][1:])


def can_be_stripped(path: str) -> bool:
    """Not if that has been done, or if the file has something appended, such as a zip, that would be lost."""
    with _opened(path) as elf:
        sections = {each.name: each for each in elf.iter_sections() if each["sh_type"] != "SHT_NOBITS"}
        ends = [each["sh_offset"] + each["sh_size"] for each in sections.values()]
        ends.append(elf["e_shoff"] + elf.num_sections() * elf["e_shentsize"])
        ends += (each["p_offset"] + each["p_filesz"] for each in elf.iter_segments())
        elf.stream.seek(max(ends))
        has_symbols = ".symtab" in sections or ".debug_info" in sections
        return has_symbols and ".gnu_debuglink" not in sections and not elf.stream.read().strip(b"\0")
