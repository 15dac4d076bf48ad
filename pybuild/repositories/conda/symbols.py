"""What a library defines and loads. A package can have 100,000 symbols, so they are unpacked in bulk."""

import contextlib
import mmap
import struct
from collections.abc import Iterator
from typing import NamedTuple

# 64 bits, little-endian: every platform that has toolchains.
_ELF = b"\x7fELF\x02\x01"
_HEADER = struct.Struct("<40xQ12xH")  # e_shoff, e_shnum
_SECTION = struct.Struct("<4xI16xQQI20x")  # sh_type, sh_offset, sh_size, sh_link
_SYMBOL = struct.Struct("<IBxH16x")  # st_name, st_info, st_shndx
_DYNAMIC_ENTRY = struct.Struct("<qQ")
_SHT_SYMTAB, _SHT_DYNAMIC, _SHT_DYNSYM, _DT_NEEDED = 2, 6, 11, 1
_UNDEFINED_OR_ABSOLUTE = (0, 0xFFF1)
# Global data, functions and indirect functions. Weak ones are meant to be in several libraries.
_STRONG = (0x11, 0x12, 0x1A)
_IN_EVERY_LIBRARY = {b"_init", b"_fini"}

_ARCHIVE = b"!<arch>\n"
_MEMBER = struct.Struct("48x10s2x")  # The size, in decimal.


class Linkage(NamedTuple):
    defined: set[bytes]
    # The names of shared libraries.
    loaded: list[str]


def read_linkage(path: str) -> Linkage:
    """Empty for a file that is neither ELF nor an archive."""
    linkage = Linkage(set(), [])
    with (
        contextlib.suppress(FileNotFoundError, ValueError, IndexError, struct.error),
        open(path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        is_archive = data[: len(_ARCHIVE)] == _ARCHIVE
        for start in _members(data) if is_archive else [0]:
            if data[start : start + len(_ELF)] == _ELF:
                _read_elf(data, start, _SHT_SYMTAB if is_archive else _SHT_DYNSYM, linkage)
    linkage.defined.difference_update(_IN_EVERY_LIBRARY)
    return linkage


def _members(data: mmap.mmap) -> Iterator[int]:
    at = len(_ARCHIVE)
    while at < len(data):
        size = abs(int(*_MEMBER.unpack_from(data, at)))
        yield at + _MEMBER.size
        at += _MEMBER.size + size + size % 2


def _read_elf(data: mmap.mmap, start: int, symbol_table: int, linkage: Linkage) -> None:
    table, count = _HEADER.unpack_from(data, start)
    sections = [_SECTION.unpack_from(data, start + table + index * _SECTION.size) for index in range(count)]

    def name(strings: int, offset: int) -> bytes:
        at = start + sections[strings][1] + offset
        return data[at : data.find(b"\0", at)]

    for kind, offset, size, strings in sections:
        if kind == symbol_table:
            for at, info, section in _SYMBOL.iter_unpack(data[start + offset : start + offset + size]):
                if info in _STRONG and section not in _UNDEFINED_OR_ABSOLUTE:
                    linkage.defined.add(name(strings, at))
        elif kind == _SHT_DYNAMIC:
            for tag, at in _DYNAMIC_ENTRY.iter_unpack(data[start + offset : start + offset + size]):
                if tag == _DT_NEEDED:
                    linkage.loaded.append(name(strings, at).decode(errors="replace"))
