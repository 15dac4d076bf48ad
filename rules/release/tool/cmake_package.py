"""A release's CMake package. It finds the release from where it lies."""

import os
import re
from collections.abc import Iterator

from loader import SHARED_LIBRARY
from package import Library, Package

_VERSION_CHECK = """\
# Any later version with the same major number will do.
set(PACKAGE_VERSION "{version}")
string(REGEX MATCH "^[0-9]+" _major "${{PACKAGE_VERSION}}")
set(PACKAGE_VERSION_COMPATIBLE FALSE)
if(PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION)
elseif(PACKAGE_FIND_VERSION_RANGE)
  if(PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION_MAX OR
     (PACKAGE_FIND_VERSION_RANGE_MAX STREQUAL "INCLUDE" AND
      PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION_MAX))
    set(PACKAGE_VERSION_COMPATIBLE TRUE)
  endif()
elseif(_major EQUAL PACKAGE_FIND_VERSION_MAJOR)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
"""


def files(package: Package, library_dir: str) -> dict[str, str]:
    folder = f"{library_dir}/cmake/{package.name}"
    texts = {
        f"{folder}/{package.name}Config.cmake": "".join(f"{line}\n" for line in _config(package, folder))
    }
    if package.version:
        texts[f"{folder}/{package.name}ConfigVersion.cmake"] = _VERSION_CHECK.format(version=package.version)
    return texts


def _text(text: str) -> str:
    """As one element of a list in quotes, with neither variables nor generator expressions."""
    return re.sub(r'[\\"$;]', r"\\\g<0>", text.replace("$<", "$<1:$><"))


def _path(package: Package, place: str) -> str:
    return f"${{{package.name}_PREFIX}}/{_text(place)}"


def _config(package: Package, folder: str) -> Iterator[str]:
    name, namespace = package.name, package.cmake_namespace
    up = os.path.relpath(".", folder)
    yield f'get_filename_component({name}_PREFIX "${{CMAKE_CURRENT_LIST_DIR}}" REALPATH)'
    yield f'get_filename_component({name}_PREFIX "${{{name}_PREFIX}}/{up}" ABSOLUTE)'
    yield f"set({name}_LIBRARIES {' '.join(namespace + library.name for library in package.libraries)})"
    if package.bitcode:
        yield f'set({name}_BITCODE_DIR "{_path(package, package.bitcode_dir)}")'
        yield f"set({name}_BITCODE_TARGETS {' '.join(namespace + each for each in package.bitcode)})"
    for each, place in package.programs.items():
        yield from _target(namespace + each, "add_executable", "", IMPORTED_LOCATION=[_path(package, place)])
    for each, place in package.bitcode.items():
        yield from _target(
            namespace + each, "add_library", "STATIC ", IMPORTED_LOCATION=[_path(package, place)]
        )
    for library in package.libraries:
        yield from _library(package, library)
    yield from ("", *package.cmake_extra) if package.cmake_extra else ()


def _library(package: Package, library: Library) -> Iterator[str]:
    targets = {other.file: package.cmake_namespace + other.name for other in package.libraries}
    is_shared = SHARED_LIBRARY.fullmatch(library.file)
    libraries = [flag for flag in library.flags if flag.startswith("-l") and flag != "-l"]
    options = " ".join(f'"{flag}"' for flag in library.flags if flag not in libraries)
    # CMake leaves out options that repeat, unless `SHELL:` makes one of several.
    whole = [
        f'SHELL:-Wl,--whole-archive \\"{_path(package, place)}\\" -Wl,--no-whole-archive'
        for place in library.whole
    ]
    return _target(
        package.cmake_namespace + library.name,
        "add_library",
        "SHARED " if is_shared else "STATIC " if library.file else "INTERFACE ",
        IMPORTED_LOCATION=[_path(package, library.file)] if library.file else [],
        IMPORTED_SONAME=[_text(os.path.basename(library.file))] if is_shared else [],
        INTERFACE_COMPILE_DEFINITIONS=list(map(_text, library.defines)),
        INTERFACE_INCLUDE_DIRECTORIES=[_path(package, folder) for folder in library.include_dirs],
        INTERFACE_LINK_LIBRARIES=[targets.get(place) or _path(package, place) for place in library.linked]
        + list(map(_text, libraries)),
        INTERFACE_LINK_OPTIONS=whole + ([f"SHELL:{_text(options)}"] if options else []),
    )


def _target(name: str, command: str, kind: str, **properties: list[str]) -> Iterator[str]:
    yield ""
    yield f"if(NOT TARGET {name})"
    yield f"  {command}({name} {kind}IMPORTED)"
    for key, values in properties.items():
        if values:
            yield f'  set_property(TARGET {name} PROPERTY {key} "{";".join(values)}")'
    yield "endif()"
