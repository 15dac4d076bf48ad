"""Asks pkgconf what the .pc files of a prefix say."""

import contextlib
import os
import re
import shlex
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pybuild import programs
from pybuild.errors import ExitCode, UserError
from pybuild.repositories.conda.environment import recorded_prefixes
from pybuild.repositories.conda.usage import ROOT, Usage, in_common, merged, usage_of
from pybuild.store.installation import Installation

# pkgconf runs in the prefix. The real name may hold anything, and it would split that into flags.
_HERE = "/proc/self/cwd"
_SEARCHED = f"{_HERE}/lib/pkgconfig:{_HERE}/share/pkgconfig"
_OPTIONS = ("--keep-system-cflags", "--keep-system-libs", "--no-uninstalled")
_NOT_FOUND = re.compile(r"^Package '([^']+)', required by '[^']+', not found$", re.MULTILINE)

# Conda packages often lack what is in their `Requires.private`: libpng has zlib there, and depends only on
# libzlib. pkgconf refuses them, though a shared library needs none of it. So an empty module stands in for
# each that is missing, with a flag that shows whether a link would have needed it.
_MISSING = "--pybuild-missing="
_STAND_IN = f"Name: missing\nDescription:\nVersion: 0\nProvides: {{0}} >= 0\nLibs: {_MISSING}{{0}}\n"


def read_all(pkgconf: str, prefix: Installation, paths: Sequence[str]) -> dict[str, Usage]:
    """By the path of each .pc file, unless that is a link into a package that is not installed."""
    reader = _Reader(pkgconf, prefix)
    paths = list(filter(reader.has, paths))
    pool = ThreadPoolExecutor(min(4, len(os.sched_getaffinity(0))))
    try:
        usages = dict(zip(paths, pool.map(reader.read, paths), strict=True))
    finally:
        pool.shutdown(cancel_futures=True)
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
    def __init__(self, pkgconf: str, prefix: Installation) -> None:
        self._pkgconf = pkgconf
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
        missing: list[str] = []
        cflags, libs = (self._ask([kind, *arguments], missing) for kind in ("--cflags", "--libs"))
        usage = usage_of(cflags, [word for word in libs if not word.startswith(_MISSING)], self.has)
        if needed := [f"{word.removeprefix(_MISSING)}.pc" for word in libs if word.startswith(_MISSING)]:
            usage.problems.append(f"it requires {', '.join(needed)}, which no package of the repository has")
        return usage

    def _ask(self, arguments: list[str], missing: list[str]) -> list[str]:
        """Adds to the `missing` modules those that it finds to be."""
        while True:
            code, out, err = self._run(arguments, missing)
            if code == 0:
                # It escapes each byte of a character by itself.
                words = (word.encode("latin-1") for word in shlex.split(out.decode("latin-1")))
                return [self._roots.sub(ROOT, word.decode(errors="replace")) for word in words]
            complaint = err.decode(errors="replace")
            if code != 1:
                message = f"pkgconf ended with code {code} on {os.path.basename(arguments[-1])}: {complaint}"
                raise UserError(message, exit_code=ExitCode.ENVIRONMENT)
            if not (new := set(_NOT_FOUND.findall(complaint)).difference(missing)):
                raise _Refusal(complaint)
            missing += sorted(new)

    def _run(self, arguments: list[str], missing: list[str]) -> programs.Finished:
        try:
            with contextlib.ExitStack() as stack:
                searched = _SEARCHED
                if missing:
                    folder = stack.enter_context(tempfile.TemporaryDirectory())
                    for number, name in enumerate(missing):
                        Path(folder, f"pybuild-missing-{number}.pc").write_text(_STAND_IN.format(name))
                    searched += f":{folder}"
                argv = [self._pkgconf, *_OPTIONS, *arguments]
                return programs.run(argv, cwd=self._folder, env={"PKG_CONFIG_LIBDIR": searched})
        except OSError as error:
            raise UserError(f"cannot run pkgconf: {error}", exit_code=ExitCode.ENVIRONMENT) from None
