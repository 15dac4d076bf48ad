"""Has pip find, choose and check files, so that the user's indexes, certificates and logins all apply."""

import os
import platform
import re
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pybuild import programs
from pybuild.errors import ExitCode, UserError
from pybuild.repositories.conda.package import OLDEST_GLIBC, release
from pybuild.repositories.pypi.pinning import COMPILE_HINT, Pinned
from pybuild.repositories.pypi.statements import unset_hint
from pybuild.repositories.pypi.wheel_set import BUILD_TOOLS, WheelSet
from pybuild.repositories.wheel_folder import normalize

_LOG_LINES = 12
_MISSING_TOOLS = re.compile(r"build dependencies for .* are missing: (.*)")


class PipFailed(UserError):
    """The message is the end of what pip printed."""


class Pip(NamedTuple):
    wheels: WheelSet
    scratch: Path

    def download(self, wanted: Sequence[Pinned]) -> list[Path]:
        """The best wheel of each. No package's code runs."""
        target = ["--implementation=cp", f"--python-version={self.wheels.python_version}"]
        target += [f"--platform={name}" for name in wheel_platforms()]
        return self._run(["download", "--only-binary=:all:", *target], "--dest", wanted, {})

    def build(self, pinned: Pinned, python: str, environment: Mapping[str, str]) -> Path:
        """A wheel from the source archive, built by `python` with the tools that `environment` shows it."""
        options = ["--no-binary=:all:", "--no-build-isolation", "--check-build-dependencies", "--use-pep517"]
        command = ["--python", python, "wheel", "--no-cache-dir", *options]
        (wheel,) = self._run(command, "--wheel-dir", [pinned], environment)
        return wheel

    def _run(
        self, command: list[str], output_option: str, wanted: Sequence[Pinned], environment: Mapping[str, str]
    ) -> list[Path]:
        requirements, fetching = self.wheels.requirements, self.wheels.fetching
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        # pip looks for a relative --find-links beside the file first, so nothing else is there.
        listing, output = folder / "input/requirements.txt", folder / "wheels"
        listing.parent.mkdir()
        text = "".join(f"{line}\n" for line in (*requirements.options, *(each.line for each in wanted)))
        listing.write_text(text, encoding="utf-8-sig")
        quiet = ["--quiet", "--no-input", "--no-color", "--disable-pip-version-check", "--progress-bar=off"]
        files = ["--no-deps", "--requirement", str(listing), output_option, str(output)]
        done = programs.run(
            [sys.executable, "-P", "-m", "pip", *command, *quiet, *files, *requirements.arguments],
            # A relative --find-links starts here.
            cwd=os.path.dirname(requirements.path),
            env={**os.environ, **dict(fetching.options.environment), "TMPDIR": str(folder), **environment},
            merge_stderr=True,
            check_wanted=fetching.downloader.check_wanted,
        )
        if done.code:
            said = done.stdout.decode(errors="replace").strip()
            end = "".join(f"\n  {line}" for line in said.splitlines()[-_LOG_LINES:])
            raise PipFailed(end, hint=_hint_for(said) or unset_hint(text), exit_code=ExitCode.ENVIRONMENT)
        return sorted(output.iterdir())


def _hint_for(said: str) -> str | None:
    """pip tells its failures apart only in words."""
    if "DO NOT MATCH THE HASHES" in said:
        return f"the file is not one that was pinned: check the index, and if you trust it, {COMPILE_HINT}"
    if "Hashes are required" in said:
        return f"give it a --hash, or {COMPILE_HINT}"
    if missing := _MISSING_TOOLS.search(said):
        names = sorted(re.findall(r"(?:^|, )['\"]([\w.-]+)", missing[1]))
        # A build is not shown any other package.
        if names and all(normalize(name) in BUILD_TOOLS for name in names):
            return f"pin {' and '.join(names)} in this file too"
    return None


def wheel_platforms() -> list[str]:
    """Best first. Wheels for the toolchain's glibc lead, so that a whole team gets the same file."""
    cpu, shared = platform.machine(), release(OLDEST_GLIBC)[1]
    ours = release(os.confstr("CS_GNU_LIBC_VERSION") or OLDEST_GLIBC)[1]
    minors = [*range(shared, 4, -1), *range(shared + 1, ours + 1)]
    return [*(f"manylinux_2_{minor}_{cpu}" for minor in minors), f"manylinux2014_{cpu}", f"linux_{cpu}"]
