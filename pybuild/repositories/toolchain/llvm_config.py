"""How an LLVM was built, as far as code that links it must agree."""

import contextlib
import re

# It comes with the headers, in conda's packages, in Debian's and from `ninja install`.
CONFIG_FILES = ("lib/cmake/llvm/LLVMConfig.cmake", "lib64/cmake/llvm/LLVMConfig.cmake")

_SETTING = re.compile(r'^set\((LLVM_\w+) "?(.*?)"?\)$', re.MULTILINE)
_CMAKE_TRUE = ("1", "ON", "TRUE", "Y", "YES")


def settings_of(prefix: str) -> dict[str, str]:
    """What LLVMConfig.cmake sets. It is empty if the folder has no development files."""
    for path in CONFIG_FILES:
        with (
            contextlib.suppress(FileNotFoundError, NotADirectoryError),
            open(f"{prefix}/{path}", encoding="utf-8", errors="replace") as file,
        ):
            return dict(_SETTING.findall(file.read()))
    return {}


def is_on(settings: dict[str, str], name: str) -> bool:
    return settings.get(name, "").upper() in _CMAKE_TRUE


def stated_version(prefix: str) -> str:
    """Such as 22.0.0, where the file says 22.0.0git; or "" if it has none."""
    found = re.match(r"\d+(\.\d+)*", settings_of(prefix).get("LLVM_PACKAGE_VERSION", ""))
    return found[0] if found else ""


def built_with(prefix: str) -> dict[str, list[str]]:
    """The value of `BUILT_WITH` in version.bzl. It is empty if the folder has no development files."""
    if not (settings := settings_of(prefix)):
        return {}
    return {
        "options": [
            name.removeprefix("LLVM_ENABLE_")
            for name in settings
            if name.startswith("LLVM_ENABLE_") and is_on(settings, name)
        ],
        "defines": [word.removeprefix("-D") for word in settings.get("LLVM_DEFINITIONS", "").split()],
        # Clang searches /usr/include already, and to name it again would break #include_next.
        "includes": [] if prefix == "/usr" else ["include"],
    }
