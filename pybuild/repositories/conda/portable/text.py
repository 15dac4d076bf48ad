"""Text files, each of which names the prefix relative to itself if its format has a way."""

import os
import re

from pybuild.repositories import scripts
from pybuild.repositories.conda.portable.places import NOWHERE, way_up
from pybuild.repositories.conda.portable.python import portable_sysconfig

# How a file names its own folder, by the end of its name. A .cfg file is clang's.
_OWN_FOLDER = {
    ".cfg": b"<CFGDIR>/",
    ".cmake": b"${CMAKE_CURRENT_LIST_DIR}/",
    ".pc": b"${pcfiledir}/",
    ".pth": b"",
}
_SHELL = re.compile(rb"#! ?(/usr)?/bin/(env +)?(ba)?sh\b")


def portable_text(path: str, content: bytes, placeholder: bytes) -> bytes:
    folder, name = os.path.split(path)
    first_line, _, rest = content.partition(b"\n")
    if (suffix := os.path.splitext(name)[1]) in _OWN_FOLDER:
        return content.replace(placeholder, _OWN_FOLDER[suffix] + way_up(path))
    if name.startswith("_sysconfigdata") and suffix == ".py":
        return portable_sysconfig(content, placeholder)
    if name == "build-details.json":
        # By PEP 739, the prefix is relative to this file, and all else to the prefix.
        return content.replace(placeholder + b"/", b"./").replace(placeholder, way_up(path))
    if name in ("Makefile", "Makefile.inc"):
        # The first is for Python's own reader of makefiles, which would take the second for the root.
        definition = b"pybuild_prefix = %s\n" % NOWHERE
        definition += b"pybuild_prefix := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))%s)\n" % way_up(path)
        return definition + content.replace(placeholder, b"$(pybuild_prefix)")
    if _SHELL.match(first_line):
        return first_line + b"\n" + _portable_shell(path, rest, placeholder)
    if folder == "bin" and re.fullmatch(rb"#! ?%s/bin/python[\d.]*" % re.escape(placeholder), first_line):
        content = scripts.with_header(rest)
    return content.replace(placeholder, NOWHERE)


def _portable_shell(path: str, code: bytes, placeholder: bytes) -> bytes:
    def expanded(found: re.Match[bytes]) -> bytes:
        by_quote = {b'"': b"${pybuild_prefix}", b"'": b"'\"${pybuild_prefix}\"'"}
        return found[0].replace(placeholder, by_quote.get(found[0][:1], b'"${pybuild_prefix}"'))

    # No quote is followed beyond its line, so an apostrophe in a comment does no harm.
    pieces = rb""""(?:\\.|[^"\\\n])*"|'[^'\n]*'|\\.|""" + re.escape(placeholder)
    definition = b'pybuild_prefix=$(command -p readlink -f -- "$0"); pybuild_prefix=${pybuild_prefix%%%s}\n'
    return definition % (b"/*" * (path.count("/") + 1)) + re.sub(pieces, expanded, code)
