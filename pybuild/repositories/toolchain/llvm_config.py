"""How an LLVM was built, as far as code that links it must agree."""

import re

# It comes with the headers, in conda's packages, in Debian's and from `ninja install`.
CONFIG_FILES = ("lib/cmake/llvm/LLVMConfig.cmake", "lib64/cmake/llvm/LLVMConfig.cmake")

_SETTING = re.compile(r'^set\((LLVM_\w+) "?(.*?)"?\)$', re.MULTILINE)
_CMAKE_TRUE = ("1", "ON", "TRUE", "Y", "YES")


def built_with(prefix: str) -> dict[str, list[str]]:
    """The value of `BUILT_WITH` in version.bzl. It is empty if the folder has no development files."""
    for path in CONFIG_FILES:
        try:
            with open(f"{prefix}/{path}", encoding="utf-8", errors="replace") as file:
                settings = dict(_SETTING.findall(file.read()))
        except (FileNotFoundError, NotADirectoryError):
            continue
        return {
            "options": [
                name.removeprefix("LLVM_ENABLE_")
                for name, value in settings.items()
                if name.startswith("LLVM_ENABLE_") and value.upper() in _CMAKE_TRUE
            ],
            "defines": [word.removeprefix("-D") for word in settings.get("LLVM_DEFINITIONS", "").split()],
            # Clang searches /usr/include already, and to name it again would break #include_next.
            "includes": [] if prefix == "/usr" else ["include"],
        }
    return {}
