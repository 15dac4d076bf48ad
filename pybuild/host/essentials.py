"""All that a host-independent command sees of the host: the C library, the shells and POSIX's tools.

Every distribution has them, and they are trusted to behave alike.
"""

import contextlib
import functools
import hashlib
import json
import os
import re

from pybuild import programs
from pybuild.engine.files import signature
from pybuild.store.materialize import write_whole

PROGRAMS = """
    [ awk basename bash cat chmod cksum cmp comm cp cut date dd diff dirname du echo env expand expr false
    find fold grep head id join kill ln ls mkdir mkfifo mktemp mv nl nproc od paste printf pwd readlink
    realpath rm rmdir sed seq sh sha256sum sleep sort split stat tail tee test timeout touch tr true uname
    uniq wc xargs
""".split()  # noqa: SIM905
_C_LIBRARY = (
    "libc.so.6", "libm.so.6", "libmvec.so.1", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1",
    "libresolv.so.2", "libanl.so.1",
)  # fmt: skip
_LOADERS_INDEX = "/etc/ld.so.cache"


def essentials(memo_folder: str) -> tuple[str, ...]:
    """Their paths, as a shell and the loader ask for them."""
    stamps = []
    for path in (
        _LOADERS_INDEX,
        *(f"{folder}/{name}" for folder in ("/usr/bin", "/bin") for name in PROGRAMS),
    ):
        with contextlib.suppress(OSError):
            stamps.append((path, signature(os.stat(path))))
    memo = f"{memo_folder}/essentials-{hashlib.sha256(ascii(stamps).encode()).hexdigest()[:16]}"
    with contextlib.suppress(OSError, ValueError), open(memo, "rb") as file:
        return tuple(json.load(file))
    paths = _with_libraries(tuple(stamps))
    # The memo only saves time, so a cache that cannot be written is no error.
    with contextlib.suppress(OSError):
        write_whole(memo, json.dumps(paths).encode())
    return paths


@functools.lru_cache(1)
def _with_libraries(stamps: tuple[tuple[str, object], ...]) -> tuple[str, ...]:
    paths = [path for path, _ in stamps]
    with open("/proc/self/maps", "rb") as file:
        loaders = re.findall(r"/\S*/ld[-.\w]*\.so[.\d]*$", os.fsdecode(file.read()), re.MULTILINE)
    # This is what ldd does, in a fifth of its time.
    script = 'for program; do "$0" --list "$program"; done'
    command = ["/bin/sh", "-c", script, loaders[0], *set(map(os.path.realpath, paths))]
    listing = os.fsdecode(programs.run(command, env={}).stdout)
    libraries = set(re.findall(r"(?<=\s)(/\S+)(?= \(0x| => )", listing))
    folders = {os.path.dirname(path) for path in libraries if os.path.basename(path) == _C_LIBRARY[0]}
    libraries.update(f"{folder}/{name}" for folder in folders for name in _C_LIBRARY)
    return tuple(sorted({*paths, *filter(os.path.exists, libraries)}))
