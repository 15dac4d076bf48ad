"""Keeps a wheel's newer copy of a system library, such as libstdc++, apart from the system's own.

A process may load both. A new soname is not enough to keep their symbols apart, and patchelf goes no further.
Each edit here leaves every size and offset as it is.
"""

from collections.abc import Callable, Collection
from typing import IO

from elftools.elf.elffile import ELFFile
from elftools.elf.hash import ELFHashTable

_GNU_UNIQUE, _WEAK = 10, 2


def _edit_section(file: IO[bytes], name: str, edit: Callable[[bytes], bytes]) -> None:
    if section := ELFFile(file).get_section_by_name(name):
        data = edit(section.data())
        file.seek(section["sh_offset"])
        file.write(data)


def rename_versions(path: str, versions: Collection[str]) -> None:
    """Puts these symbol versions in lower case, where they are defined or needed.

    A symbol of version glibcxx_3.4 can then only be the wheel's, and one of GLIBCXX_3.4 only the system's.
    """
    with open(path, "r+b") as file:
        order = "little" if ELFFile(file).little_endian else "big"
        hashes = {
            ELFHashTable.elf_hash(old).to_bytes(4, order): ELFHashTable.elf_hash(old.lower()).to_bytes(
                4, order
            )
            for old in versions
        }

        def rename(data: bytes) -> bytes:
            return b"\0".join(
                text.lower() if text.decode("latin-1") in versions else text for text in data.split(b"\0")
            )

        def rehash(data: bytes) -> bytes:
            words = (data[start : start + 4] for start in range(0, len(data), 4))
            return b"".join(hashes.get(word, word) for word in words)

        _edit_section(file, ".dynstr", rename)
        _edit_section(file, ".gnu.version_d", rehash)
        _edit_section(file, ".gnu.version_r", rehash)


def drop_uniqueness(path: str) -> None:
    """A process has one copy of a "unique" symbol, whatever its version.

    Two libstdc++ would share some of their locale tables that way, and crash.
    """
    with open(path, "r+b") as file:
        first, size = (4, 24) if ELFFile(file).elfclass == 64 else (12, 16)

        def weaken(data: bytes) -> bytes:
            table = bytearray(data)
            for offset in range(first, len(table), size):
                if table[offset] >> 4 == _GNU_UNIQUE:
                    table[offset] = _WEAK << 4 | table[offset] & 0xF
            return bytes(table)

        _edit_section(file, ".dynsym", weaken)
