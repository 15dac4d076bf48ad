"""Gets the wheels that are missing: from an index, or else by building them."""

import filecmp
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pybuild.errors import ExitCode, UserError
from pybuild.repositories.pypi.pip import Pip, PipFailed
from pybuild.repositories.pypi.requirements import Pinned
from pybuild.repositories.pypi.unpack import identity_of, unpack
from pybuild.repositories.pypi.wheel_set import WheelSet
from pybuild.repositories.wheel_folder import normalize, site_packages
from pybuild.store.materialize import write_whole

# A build gets those of these that the requirements file pins, and nothing else.
_BUILD_TOOLS = (
    "flit_core", "hatch_fancy_pypi_readme", "hatch_vcs", "hatchling", "pdm_backend",
    "poetry_core", "setuptools", "setuptools_scm", "wheel",
)  # fmt: skip
# 1980, the first date that a zip file can hold.
_EPOCH = "315532800"


def install(wheels: WheelSet, missing: list[Pinned]) -> None:
    fetching, what = wheels.fetching, ", ".join(each.name for each in missing)
    fetching.downloader.check_allowed(what)
    python = wheels.python()
    fetching.store.guard.catch_up()
    try:
        with fetching.store.staging(f"{wheels.store}/partial", what) as scratch, fetching.progress(what):
            _Installer(wheels, python, scratch).install([each for each in missing if not wheels.find(each)])
    except OSError as error:
        message = f"cannot install wheels in {wheels.store}: {error}"
        raise UserError(message, exit_code=ExitCode.ENVIRONMENT) from None


class _Installer:
    def __init__(self, wheels: WheelSet, python: str, scratch: Path) -> None:
        self._wheels = wheels
        self._python = python
        self._scratch = scratch
        self._pip = Pip(wheels, scratch)

    def install(self, wanted: list[Pinned], may_build: bool = True) -> None:
        for pinned in wanted:
            _check_source(pinned)
        try:
            archives = self._pip.download(wanted) if wanted else []
        except PipFailed as failure:
            if len(wanted) > 1:
                for pinned in wanted:
                    self.install([pinned], may_build)
                return
            archives = [self._build(wanted[0], failure, may_build and self._wheels.may_build)]
        by_name = {normalize(archive.name.partition("-")[0]): archive for archive in archives}
        # Naming a choice reads through the engine, which is for this thread alone.
        choices = [self._wheels.choice_file(pinned) for pinned in wanted]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(self._unpack, wanted, (by_name[normalize(each.name)] for each in wanted), choices))

    def _unpack(self, pinned: Pinned, archive: Path, choice: Path) -> None:
        identity = identity_of(archive, self._wheels.python_version)
        folder, staged = f"{self._wheels.store}/{identity}", self._scratch / identity
        if not self._wheels.fetching.store.is_sound(folder, pinned.name):
            unpack(archive, staged, Path(self._python), self._wheels.python_version)
            self._wheels.fetching.store.publish(staged, folder, will_be_linked=True)
        write_whole(str(choice), identity.encode())

    def _build(self, pinned: Pinned, no_wheel: PipFailed, allowed: bool) -> Path:
        """Builds twice, with pinned tools and no compiler, and takes the wheel only if both times agree."""

        def refused(reason: str, hint: str | None = None) -> UserError:
            message = (
                f"pip got no wheel of {pinned} for Python {self._wheels.python_version}:{no_wheel.message}"
            )
            return UserError(message + reason, pinned.location, hint, ExitCode.ENVIRONMENT)

        tools = [name for name in _BUILD_TOOLS if name in self._wheels.requirements.packages]
        if not allowed or normalize(pinned.name) in tools or pinned.source.endswith(".whl"):
            raise refused("")
        if not tools:
            raise refused(
                "", "if it has only a source archive, pin its build backend, such as setuptools, in this file"
            )
        installed = self._wheels.closure(tools, lambda missing: self.install(missing, may_build=False))
        modules = site_packages(self._wheels.python_version)
        environment = {
            "PYTHONPATH": os.pathsep.join(f"{each.folder}/{modules}" for each in installed.values()),
            "PYTHONNOUSERSITE": "1",
            "PYTHONHASHSEED": "0",
            "SOURCE_DATE_EPOCH": _EPOCH,
            "CC": "false",
            "CXX": "false",
        }
        other_ways = "use its conda package, or build a wheel yourself and name its folder with --find-links"
        try:
            first, second = (self._pip.build(pinned, self._python, environment) for _ in range(2))
        except PipFailed as failure:
            raise refused(f"\nand it cannot be built as pure Python:{failure.message}", other_ways) from None
        if not first.name.endswith("-none-any.whl"):
            raise refused(f"\nand what it builds, {first.name}, is not pure Python", other_ways)
        if not filecmp.cmp(first, second, shallow=False):
            raise refused("\nand two builds of it give different wheels", other_ways)
        return first


def _check_source(pinned: Pinned) -> None:
    url = pinned.source.removeprefix(" @ ")
    if url == pinned.source:
        return
    # pip would run the code of a source archive or a checkout in order to "download" it.
    if not url.partition("#")[0].endswith(".whl"):
        hint = "name a wheel or a version on an index; for a checkout, use git_repository"
        raise UserError(f"{pinned} is not a wheel", pinned.location, hint)
    if url.startswith("file:") and not pinned.hashes:
        raise UserError(
            f"{pinned} is a local file, and needs a --hash to tell when it changes", pinned.location
        )
