"""Chooses packages, with conda's solver. Only `pybuild lock` and `pybuild toolchain pin` come here."""

import asyncio
import contextlib
import os
import pickle
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import rattler
from rattler.exceptions import GatewayError, InvalidMatchSpecError, SolverError
from rattler.networking.middleware import AddHeadersMiddleware, RetryMiddleware
from rattler.package import BuildString

from pybuild import programs
from pybuild.errors import ExitCode, UserError
from pybuild.network.credential_helper import CredentialHelpers
from pybuild.network.logins import login_headers, split_login
from pybuild.network.options import HelperOptions
from pybuild.repositories.conda import variants
from pybuild.repositories.conda.hardware import ARCHSPEC, CUDA, Hardware, baseline
from pybuild.repositories.conda.package import DEFAULT_CHANNEL, OLDEST_GLIBC, Package, name_in
from pybuild.repositories.conda.unpacked import channel_url
from pybuild.store.buckets import Bucket

_RETRIES = 4
# Newer than any package asks for.
_ANY_DRIVER = "99"


class Problem(NamedTuple):
    specs: tuple[str, ...]
    platform: str
    channels: tuple[str, ...] = (DEFAULT_CHANNEL,)
    # Specs that hold for a package only if something needs it.
    constraints: tuple[str, ...] = ()
    glibc: str = OLDEST_GLIBC
    helpers: HelperOptions = HelperOptions()
    hardware: Hardware = Hardware()


class _Job(NamedTuple):
    """The arguments of `solve`, for its process."""

    problem: Problem
    cache_dir: str
    earlier: list[Package]
    update: list[str]
    restated: list[str]
    wants_advice: bool


# Each package, with the names of those that it depends on.
Solution = dict[Package, tuple[str, ...]]
_Records = Sequence[rattler.RepoDataRecord]


class Unsolvable(UserError):
    """The message is the solver's, and names the packages in conflict."""


def solve(
    problem: Problem,
    cache_dir: str,
    earlier: Collection[Package] = (),
    update: Collection[str] = (),
    restated: Collection[str] = (),
    advise: Callable[[str], None] | None = None,
) -> Solution:
    """The newest packages; but those of `earlier` stay where they can, except the ones named in `update`.

    `restated` names the attributes of the hardware that `earlier` was not chosen for. `advise` is told of
    builds for hardware that were passed over.
    """
    job = _Job(problem, cache_dir, list(earlier), list(update), list(restated), bool(advise))
    # In a process of its own, since nothing else can interrupt it.
    done = programs.run_python(__name__, pickle.dumps(job))
    if done.code:
        said = done.stderr.decode(errors="replace").strip()
        raise UserError(f"conda's solver ended with code {done.code}: {said}", exit_code=ExitCode.ENVIRONMENT)
    answer: tuple[Solution, list[str]] | UserError = pickle.loads(done.stdout)
    if isinstance(answer, UserError):
        raise answer
    solution, advice = answer
    if advise:
        for text in advice:
            advise(text)
    return solution


def main() -> None:
    job: _Job = pickle.load(sys.stdin.buffer)
    problem = job.problem
    answer: tuple[Solution, list[str]] | UserError
    try:
        answer = asyncio.run(_Solver(problem, job.cache_dir).solve(job))
    except GatewayError as error:
        message = f"cannot read the index of {' or '.join(problem.channels)}: {error}"
        answer = UserError(message, exit_code=ExitCode.ENVIRONMENT)
    except UserError as error:
        answer = error
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.flush()
    # The solver's threads can abort an interpreter that is shutting down.
    os._exit(0)


def _match_spec(text: str) -> rattler.MatchSpec:
    try:
        return rattler.MatchSpec(text)
    except InvalidMatchSpecError as error:
        hint = "write it like 'fmt', 'jq >=1.7' or 'zlib 1.3.*'"
        raise UserError(f"{text!r} is not a package with a version: {error}", hint=hint) from None


def _client(problem: Problem) -> rattler.Client:
    """The solver reads indexes itself. It gets the logins that the packages' downloads will have."""
    helpers = CredentialHelpers(problem.helpers)
    logins = {}
    for url, authorization in (split_login(channel_url(channel)) for channel in problem.channels):
        if url.startswith("http"):
            parts = urlsplit(url)
            logins[parts.hostname, parts.path + "/"] = login_headers(url, authorization, helpers)

    def headers(host: str, path: str) -> dict[str, str] | None:
        return next(
            (found for (name, top), found in logins.items() if name == host and path.startswith(top)), None
        )

    return rattler.Client([RetryMiddleware(_RETRIES), AddHeadersMiddleware(headers)])


class _Solver:
    def __init__(self, problem: Problem, cache_dir: str) -> None:
        self._problem = problem
        self._specs = [_match_spec(spec) for spec in problem.specs]
        folder = Path(Bucket.CONDA_INDEXES.under(cache_dir))
        self._gateway = rattler.Gateway(cache_dir=folder, client=_client(problem))
        self._channels = {split_login(channel_url(channel))[0]: channel for channel in problem.channels}
        self._platforms = [rattler.Subdir(problem.platform), rattler.Subdir("noarch")]

    async def solve(self, job: _Job) -> tuple[Solution, list[str]]:
        try:
            return await self._solve(job)
        except SolverError as error:
            explanation = str(error).strip()
        advice = await self._processor_advice() if ARCHSPEC in explanation else []
        hints = [variants.conflict_hint(explanation, self._problem.hardware), *advice]
        raise Unsolvable(explanation, hint="; ".join(filter(None, hints)) or None)

    async def _solve(self, job: _Job) -> tuple[Solution, list[str]]:
        builds = await self._builds(package.name for package in job.earlier)
        digests = {package.sha256 for package in job.earlier}
        wanted = [*self._specs, *map(_match_spec, self._problem.constraints)]
        earlier = {
            record.name.normalized: record
            for record in builds
            if (record.sha256 or b"").hex() in digests and all(_allows(spec, record) for spec in wanted)
        }
        # Those that have builds for the hardware that has changed.
        varying = variants.asking_for(job.restated, builds)
        moving = {*job.update, *varying}
        goal = await self._attempt() if moving else []
        if held := [record for name, record in earlier.items() if name in varying - {*job.update}]:
            goal = await self._at_the_same_versions(held, goal, job)
        moved = [f"{r.name.normalized} =={r.version} {r.build}" for r in goal if r.name.normalized in moving]
        kept = [record for name, record in earlier.items() if name not in moving]
        try:
            records = await self._attempt(moved, fixed=kept)
        except SolverError:
            records = await self._attempt(moved, preferred=kept)
        solution = {self._package(record): tuple(map(name_in, record.depends)) for record in records}
        settled = {package.name for package in job.earlier if package in solution} - moving
        return solution, await self._advice(records, settled) if job.wants_advice else []

    async def _at_the_same_versions(self, held: _Records, newest: _Records, job: _Job) -> _Records:
        """Other builds of the versions in `held`; but `newest` if more of it is made for the hardware."""
        versions = [
            f"{record.name.normalized} =={record.version}"
            for record in (*held, *(each for each in newest if each.name.normalized in job.update))
            if not variants.is_marker(record.name.normalized)
        ]
        with contextlib.suppress(SolverError):
            rebuilt = await self._attempt(versions)
            lost = variants.asking_for(job.restated, newest) - variants.asking_for(job.restated, rebuilt)
            if not any(record.name.normalized in lost for record in rebuilt):
                return rebuilt
        return newest

    async def _advice(self, records: _Records, settled: Collection[str]) -> list[str]:
        """Nothing is said again of the packages in `settled`."""
        hardware = self._problem.hardware
        chosen = [record for record in records if record.name.normalized not in settled]
        builds = await self._builds(record.name.normalized for record in chosen)
        left = variants.left_for_another_build(chosen, builds, self._specs) if hardware.cuda else {}
        if variants.asking_for(["cuda"], builds) - variants.asking_for(["cuda"], chosen):
            with contextlib.suppress(SolverError):
                with_any_driver = await self._attempt(cuda=_ANY_DRIVER)
                left |= variants.left_for_want_of_a_driver(chosen, with_any_driver, hardware)
        return [left[name] for name in sorted(left)] + await self._processor_advice()

    async def _processor_advice(self) -> list[str]:
        if not (archspec := self._problem.hardware.archspec):
            return []
        levels = await self._builds([f"_{baseline(self._problem.platform)}-microarch-level"])
        return list(variants.unknown_processor(levels, archspec))

    async def _builds(self, names: Iterable[str]) -> _Records:
        """All that the channels have of these packages."""
        found = await self._gateway.query(list(self._channels), self._platforms, list(names), recursive=False)
        return [record for group in found for record in group]

    async def _attempt(
        self, constraints: Sequence[str] = (), fixed: _Records = (), preferred: _Records = (), cuda: str = ""
    ) -> _Records:
        problem = self._problem
        # Solving for an old system, not for this one, gives packages that a whole team can use.
        system = [
            ("__glibc", problem.glibc, "0"),
            ("__linux", "4.18", "0"),
            ("__unix", "0", "0"),
            (ARCHSPEC, "1", problem.hardware.archspec or baseline(problem.platform)),
            (CUDA, cuda or problem.hardware.cuda, "0"),
        ]
        return await rattler.solve(
            list(self._channels),
            self._specs,
            gateway=self._gateway,
            platforms=self._platforms,
            constraints=[*problem.constraints, *constraints],
            pinned_packages=fixed,
            locked_packages=preferred,
            virtual_packages=[
                rattler.GenericVirtualPackage(
                    rattler.PackageName(name), rattler.Version(version), BuildString(build)
                )
                for name, version, build in system
                if version
            ],
        )

    def _package(self, record: rattler.RepoDataRecord) -> Package:
        file = f"{record.subdir}/{record.file_name}"
        if not record.sha256 or not record.size:
            raise UserError(f"the channel gives no SHA-256 or no size for {file}, so it cannot be checked")
        channel = self._channels.get((record.channel or "").rstrip("/"), self._problem.channels[0])
        return Package(file, record.sha256.hex(), record.size, channel)


def _allows(spec: rattler.MatchSpec, record: rattler.RepoDataRecord) -> bool:
    return name_in(str(spec)) != record.name.normalized or spec.matches(record)
