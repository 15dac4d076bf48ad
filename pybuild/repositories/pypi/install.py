"""Gets the wheels that are missing: from an index, or else by building them."""

import filecmp
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pybuild.errors import ExitCode, UserError
from pybuild.repositories.pypi.pinning import Pinned, file_name
from pybuild.repositories.pypi.pip import Pip, PipFailed
from pybuild.repositories.pypi.unpack import identity_of, unpack
from pybuild.repositories.pypi.wheel_set import Origin, WheelSet
from pybuild.repositories.wheel_folder import normalize, site_packages
from pybuild.store.materialize import write_whole

# 1980, the first date that a zip file can hold.
_EPOCH = "315532800"
_PIN_A_BACKEND = "pin its build backend, such as setuptools, in this file"
_OTHER_WAYS = "use its conda package, or build a wheel yourself and name its folder with --find-links"


def install(wheels: WheelSet, missing: list[Pinned]) -> None:
    fetching, what = wheels.fetching, ", ".join(each.name for each in missing)
    fetching.downloader.check_allowed(what)
    wheels.warn(wheels.warnings)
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

    def install(self, wanted: list[Pinned]) -> None:
        for pinned in wanted:
            _check_url(pinned)
        from_wheels = [each for each in wanted if Origin.WHEEL in self._wheels.origins(each)]
        for pinned in wanted:
            if pinned not in from_wheels:
                self._keep({pinned: self._build_as_asked(pinned)}, Origin.SOURCE)
        if from_wheels:
            self._download(from_wheels)

    def _download(self, wanted: list[Pinned]) -> None:
        try:
            archives = self._pip.download(wanted)
        except PipFailed as failure:
            if len(wanted) > 1:
                for pinned in wanted:
                    self._download([pinned])
            else:
                built = self._build_instead(wanted[0], failure)
                self._keep({wanted[0]: built}, Origin.SOURCE_FOR_WANT_OF_A_WHEEL)
            return
        by_name = {normalize(archive.name.partition("-")[0]): archive for archive in archives}
        self._keep({each: by_name[normalize(each.name)] for each in wanted}, Origin.WHEEL)

    def _keep(self, archives: dict[Pinned, Path], origin: Origin) -> None:
        # Naming a choice reads through the engine, which is for this thread alone.
        choices = [self._wheels.choice_file(pinned, origin) for pinned in archives]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(self._unpack, archives, archives.values(), choices))

    def _unpack(self, pinned: Pinned, archive: Path, choice: Path) -> None:
        identity = identity_of(archive, self._wheels.python_version)
        folder, staged = f"{self._wheels.store}/{identity}", self._scratch / identity
        if not self._wheels.fetching.store.is_sound(folder, pinned.name):
            unpack(archive, staged, Path(self._python), self._wheels.python_version)
            self._wheels.fetching.store.publish(staged, folder, will_be_linked=True)
        write_whole(str(choice), identity.encode())

    def _build_as_asked(self, pinned: Pinned) -> Path:
        why = f"{self._wheels.rule_for(pinned)} asks for {pinned} to be built from source"
        if not self._wheels.may_build:
            raise UserError(f"{why}, and download_only forbids that", pinned.location)
        if not self._wheels.build_tools:
            raise UserError(f"{why}, and there is nothing to build it with", pinned.location, _PIN_A_BACKEND)
        return self._build(pinned, f"{why},", f"exempt it with '--only-binary {pinned.name}', {_OTHER_WAYS}")

    def _build_instead(self, pinned: Pinned, no_wheel: PipFailed) -> Path:
        wheels, hint = self._wheels, no_wheel.hint
        why = f"pip got no wheel of {pinned} for Python {wheels.python_version}:{no_wheel.message}"
        if rule := wheels.rule_for(pinned):
            why += f"\nand {rule} forbids building one"
        elif Origin.SOURCE_FOR_WANT_OF_A_WHEEL in wheels.origins(pinned):
            if wheels.build_tools:
                return self._build(pinned, why, hint or _OTHER_WAYS)
            hint = hint or f"if it has only a source archive, {_PIN_A_BACKEND}"
        raise UserError(why, pinned.location, hint, ExitCode.ENVIRONMENT)

    def _build(self, pinned: Pinned, why: str, hint: str) -> Path:
        """Builds twice, with pinned tools and no compiler, and takes the wheel only if both times agree."""

        def refused(reason: str, hint: str = hint) -> UserError:
            return UserError(f"{why}\nand {reason}", pinned.location, hint, ExitCode.ENVIRONMENT)

        tools = self._wheels.for_tools()
        installed = tools.closure(tools.build_tools, _Installer(tools, self._python, self._scratch).install)
        # It fails, and leaves a mark beside itself.
        compiler = Path(tempfile.mkdtemp(dir=self._scratch), "cc")
        compiler.write_text('#!/bin/sh\n: >"$0.called"\nexit 1\n')
        compiler.chmod(0o755)
        modules = site_packages(self._wheels.python_version)
        environment = {
            "PYTHONPATH": os.pathsep.join(f"{each.folder}/{modules}" for each in installed.values()),
            "PYTHONNOUSERSITE": "1",
            "PYTHONHASHSEED": "0",
            "SOURCE_DATE_EPOCH": _EPOCH,
            "CC": str(compiler),
            "CXX": str(compiler),
        }
        try:
            first, second = (self._pip.build(pinned, self._python, environment) for _ in range(2))
        except PipFailed as failure:
            reason = f"it cannot be built as pure Python with {', '.join(installed)}, which the file pins"
            raise refused(f"{reason}:{failure.message}", failure.hint or hint) from None
        if not first.name.endswith("-none-any.whl"):
            raise refused(f"what it builds, {first.name}, is not pure Python")
        if not filecmp.cmp(first, second, shallow=False):
            raise refused("two builds of it give different wheels")
        if compiler.with_suffix(".called").exists():
            self._wheels.fetching.events.warning(
                f"{pinned} is built from source as pure Python, without the parts that it tried to compile"
            )
        return first


def _check_url(pinned: Pinned) -> None:
    # pip would run the code of a source archive or a checkout in order to "download" it.
    if pinned.url and not file_name(pinned.url).endswith(".whl"):
        hint = "name a wheel or a version on an index; for a checkout, use git_repository"
        raise UserError(f"{pinned} is not a wheel", pinned.location, hint)
