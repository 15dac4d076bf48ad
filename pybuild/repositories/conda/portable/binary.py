"""Programs and libraries. No edit moves a byte that follows it."""

import contextlib
import io
import mmap
import re
from collections.abc import Iterator
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile

from pybuild.repositories.conda.portable.places import BUILDERS_HOME, NOWHERE, OF_THE_SYSTEM, way_up

_ELF = b"\x7fELF"
# conda-forge's ncurses looks for xterm in the folder 78, and distributions have it in x.
_TERMINFO_ENTRY = re.compile(rb"(?<=/)%02x(?=/%s\0)")


def looks_in_builders_home(file: Path) -> bool:
    """For one that its package does not list as having a placeholder, as binutils does not.

    Most name that folder, but only as the place of their sources.
    """
    with open(file, "rb") as opened:
        if opened.read(len(_ELF)) != _ELF:
            return False
        with mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if content.find(b"_placehold_placehold") >= 0:
                return True
            names_it = content.find(BUILDERS_HOME) >= 0
            return names_it and any(BUILDERS_HOME in content[place] for place in _search_paths(content))


def portable_binary(path: str, content: bytes, placeholder: bytes) -> bytes:
    edited = bytearray(content)

    def put(place: slice, new: bytes) -> None:
        if len(new) > (room := place.stop - place.start):
            raise ValueError(f"{path} has no room for the path {new.decode(errors='replace')}")
        edited[place] = new.ljust(room, b"\0")

    for place in _search_paths(content):
        put(place, content[place].replace(placeholder, b"$ORIGIN/" + way_up(path)))
    for found in re.finditer(re.escape(placeholder) + rb"([^\0]*)", bytes(edited)):
        put(slice(*found.span()), OF_THE_SYSTEM.get(found[1]) or found[0].replace(placeholder, NOWHERE))
    if placeholder + b"/share/terminfo\0" in content:
        return _TERMINFO_ENTRY.sub(b"%-1c", edited)
    return bytes(edited)


def _search_paths(content: bytes | mmap.mmap) -> Iterator[slice]:
    """Where the lists of folders are in which the loader is to look for the file's libraries."""
    if content[: len(_ELF)] != _ELF:
        return
    # A file may only start like a program.
    with contextlib.suppress(ELFError, ValueError):
        elf = ELFFile(io.BytesIO(content))
        for section in (each for each in elf.iter_sections() if isinstance(each, DynamicSection)):
            strings = elf.get_section(section["sh_link"])["sh_offset"]
            for tag in section.iter_tags():
                if tag["d_tag"] in ("DT_RPATH", "DT_RUNPATH"):
                    first = strings + tag["d_val"]
                    yield slice(first, max(first, content.find(b"\0", first)))
