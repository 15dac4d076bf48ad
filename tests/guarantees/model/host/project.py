"""A workspace that uses an SDK of the host. Each file leaves a mark, such as `<x.h 1>`, in the outputs."""

import functools
import re
import subprocess
import tempfile
from pathlib import Path

MARKS = re.compile(rb"<[\w./]+ \d>")

# In the SDK, `current` is a link to one of the versions.
VERSIONS = ("v1", "v2")
TOOL, DATA = "bin/tool", "share/a/b/data"
LIBRARIES = ("libsdk.a", "libsdk.so")
INCLUDED = ("x.h", "sub/y.h")
# Sources ask whether there is a maybe.h, and never include it.
HEADERS = (*INCLUDED, "maybe.h", "unread.h")
# The compiler and the linker look in these in turn. The last has every header that is included.
INCLUDE_FOLDERS = ("h/local", "{sdk}/first", "{sdk}/current/include", "h/last")
LIBRARY_FOLDERS = ("{sdk}/first", "{sdk}/current/lib")
# Links that the folder `first` may have. The files that they lead to come and go.
LINKS = {"x.h": "../extra/x.h", "libsdk.so": "../extra/libsdk.so", "sub": "aside"}
BEHIND_LINKS = ("extra/x.h", "extra/libsdk.so", "first/aside/y.h")

BUILD = """
cc_binary(
    name = "app", srcs = ["app.c"] + glob(["**/*.h"]),
    copts = {copts}, linkopts = {linkopts}, tags = {tags},
)
genrule(
    name = "report", outs = ["report.txt"],
    cmd = "{sdk}/current/bin/tool >$@; [ $$PWD = /pybuild/execroot ] && echo '<namespaces 1>' >>$@ || true",
)
sh_test(name = "test", srcs = ["test.sh"])
"""
# It fails if the tool or its data has the number 2.
TEST = """#!/bin/sh
said=$({sdk}/current/bin/tool) && case $said in *' 2>'*) false ;; esac
"""
_PROBE = '#if __has_include("maybe.h")\n"<maybe.h 1>"\n#endif'


def build_file(sdk, way):
    """The `way` to the SDK's headers is "flags", "flags and tag", or "absolute" for a path in the source."""
    folders = [folder for folder in INCLUDE_FOLDERS if way != "absolute" or "{sdk}" not in folder]
    return BUILD.format(
        sdk=sdk,
        copts=[f"-I{folder.format(sdk=sdk)}" for folder in folders],
        linkopts=[*(f"-L{folder.format(sdk=sdk)}" for folder in LIBRARY_FOLDERS), "-lsdk"],
        tags=["requires-host"] if way == "flags and tag" else [],
    )


def program(includes, probes):
    """Its headers are pieces of one string, so their marks stand in order."""
    pieces = "".join(line + "\n" for line in _directives(includes, probes))
    return f'int sdk(const char*);\nint main(void) {{ return sdk(""\n{pieces}); }}\n'


def content(path, number):
    """Of the file at a path. The number of an x.h also says what it includes or asks about."""
    name = path.rpartition("/")[2]
    if name == "tool":
        return f"#!/bin/sh\necho '<tool {number}>'\ncat \"${{0%/*}}/../{DATA}\"\n".encode()
    if name in LIBRARIES:
        return _library(name).replace(b" 0>", b" %d>" % number)
    directives = _directives(["sub/y.h"] if number == 1 else [], number == 2) if name == "x.h" else []
    return "".join(line + "\n" for line in [f'"<{name} {number}>"', *directives]).encode()


def _directives(includes, probes):
    return [f'#include "{name}"' for name in includes] + ([_PROBE] if probes else [])


@functools.cache
def _library(name):
    """A program takes the mark from an archive's data, or from a shared library's own name."""
    source = 'const char mark[] = "<libsdk.a 0>"; int sdk(const char* text) { return text == mark; }'
    with tempfile.TemporaryDirectory() as folder:
        for command in (
            "gcc -fPIC -c -xc - -o sdk.o",
            "ar rcD libsdk.a sdk.o",
            "gcc -shared -nostdlib sdk.o -o libsdk.so '-Wl,-soname,<libsdk.so 0>'",
        ):
            subprocess.run(command, shell=True, cwd=folder, input=source, text=True, check=True)
        return Path(folder, name).read_bytes()
