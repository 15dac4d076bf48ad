"""Asks pkgconf what the .pc files of a prefix say."""

import os
import re
import shlex
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from pybuild import programs
from pybuild.errors import ExitCode, UserError
from pybuild.repositories.conda.environment import recorded_prefixes
from pybuild.repositories.conda.usage import ROOT, Usage, in_common, merged, usage_of
from pybuild.store.installation import Installation
from pybuild.store.materialize import write_whole

# pkgconf runs in the prefix. The real name may hold anything, and it would split that into flags.
_HERE = "/proc/self/cwd"
_SEARCHED = f"{_HERE}/lib/pkgconfig:{_HERE}/share/pkgconfig"
_OPTIONS = ("--keep-system-cflags", "--keep-system-libs", "--no-uninstalled")
_THREADS = 4
_NOT_FOUND = re.compile(r"^Package '([^'/]+)', required by '[^']+', not found$", re.MULTILINE)

# Conda packages often lack what is in their `Requires.private`: libpng has zlib there, and depends only on
# libzlib. pkgconf refuses them, though a shared library needs none of it. So an empty module stands in for
# each that is missing, with a flag that shows whether a link would have needed it.
_MISSING = "--pybuild-missing="
_STAND_IN = f"Name: missing\nDescription:\nVersion: 99999999\nLibs: {_MISSING}{{0}}\n"


def read_all(pkgconf: str, prefix: Installation, paths: Sequence[str]) -> dict[str, Usage]:
    """By the path of each .pc file, unless that is a link into a package that is not installed."""
    try:
        with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(_THREADS) as pool:
            reader = _Reader(pkgconf, prefix, scratch)
            paths = list(filter(reader.has, paths))
            usages = dict(zip(paths, pool.map(reader.read, paths), strict=True))
    except OSError as error:
        raise UserError(f"cannot run pkgconf: {error}", exit_code=ExitCode.ENVIRONMENT) from None
    # --static for a file that only requires an archive would also bring all that its shared libraries load.
    static = [usage for usage in usages.values() if _is_static(usage)]
    for path, usage in usages.items():
        if not _is_static(usage):
            archives = (each for each in usage.libraries if each.endswith(".a"))
            needs = (in_common([each for each in static if each.libraries[0] == own]) for own in archives)
            usages[path] = merged([usage, *needs])
    return usages


def _is_static(usage: Usage) -> bool:
    """A file's own library comes first."""
    return bool(usage.libraries) and usage.libraries[0].endswith(".a")


class _Refusal(Exception):
    """What pkgconf has against a file."""


class _Reader:
    def __init__(self, pkgconf: str, prefix: Installation, scratch: str) -> None:
        self._pkgconf = pkgconf
        self._named, self._providing = f"{scratch}/named", f"{scratch}/providing"
        # This copy's files name a prefix that is the same for every user.
        self._folder = prefix.sandbox_copy
        recorded = recorded_prefixes(prefix)[self._folder]
        self._roots = re.compile(f"{re.escape(recorded)}|{_HERE}")

    def has(self, path: str) -> bool:
        return os.path.isfile(f"{self._folder}/{path}")

    def read(self, path: str) -> Usage:
        try:
            usage = self._usage(f"{_HERE}/{path}")
            return self._usage("--static", f"{_HERE}/{path}") if _is_static(usage) else usage
        except _Refusal as refusal:
            said = self._roots.sub("", " ".join(str(refusal).split()))
            return Usage(problems=[f"pkgconf refuses it: {said or 'it is not a valid .pc file'}"])

    def _usage(self, *arguments: str) -> Usage:
        # Asked for both at once, it would link what is only in `Requires.private`.
        cflags, libs = self._ask("--cflags", *arguments), self._ask("--libs", *arguments)
        usage = usage_of(cflags, [word for word in libs if not word.startswith(_MISSING)], self.has)
        if needed := [f"{word.removeprefix(_MISSING)}.pc" for word in libs if word.startswith(_MISSING)]:
            usage.problems.append(f"it requires {', '.join(needed)}, which no package of the repository has")
        return usage

    def _ask(self, *arguments: str) -> list[str]:
        # A stand-in that has the module's name is found at once, but has one version. For one that provides
        # every version, pkgconf reads all files each time.
        for stand_ins in (self._named, self._providing):
            code, out, complaint = self._run(arguments, stand_ins)
            if code == 0:
                # It escapes each byte of a character by itself.
                words = (word.encode("latin-1") for word in shlex.split(out.decode("latin-1")))
                return [self._roots.sub(ROOT, word.decode(errors="replace")) for word in words]
        raise _Refusal(complaint)

    def _run(self, arguments: Sequence[str], stand_ins: str) -> tuple[int, bytes, str]:
        """Adds a stand-in for each module that turns out to be missing."""
        argv, env = [self._pkgconf, *_OPTIONS, *arguments], {"PKG_CONFIG_LIBDIR": f"{_SEARCHED}:{stand_ins}"}
        missing: set[str] = set()
        while True:
            code, out, err = programs.run(argv, cwd=self._folder, env=env)
            complaint = err.decode(errors="replace")
            if code not in (0, 1):
                message = f"pkgconf ended with code {code} on {os.path.basename(argv[-1])}: {complaint}"
                raise UserError(message, exit_code=ExitCode.ENVIRONMENT)
            if not (new := set(_NOT_FOUND.findall(complaint)) - missing):
                return code, out, complaint
            missing |= new
            for name in new:
                text = _STAND_IN.format(name).encode()
                write_whole(f"{self._named}/{name}.pc", text)
                write_whole(f"{self._providing}/any-{name}.pc", text + f"Provides: {name} >= 0\n".encode())
