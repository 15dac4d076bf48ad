"""Chooses packages, with conda's solver. Only `pybuild lock` and `pybuild toolchain pin` come here."""

import asyncio
import os
import pickle
import sys
from collections.abc import Collection, Sequence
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
from pybuild.repositories.conda.package import DEFAULT_CHANNEL, OLDEST_GLIBC, Package, name_in
from pybuild.repositories.conda.unpacked import channel_url
from pybuild.store.buckets import Bucket

_RETRIES = 4


class Problem(NamedTuple):
    specs: tuple[str, ...]
    platform: str
    channels: tuple[str, ...] = (DEFAULT_CHANNEL,)
    # Specs that hold for a package only if something needs it.
    constraints: tuple[str, ...] = ()
    glibc: str = OLDEST_GLIBC
    helpers: HelperOptions = HelperOptions()


# Each package, with the names of those that it depends on.
Solution = dict[Package, tuple[str, ...]]


class Unsolvable(UserError):
    """The message is the solver's, and names the packages in conflict."""


def solve(
    problem: Problem, cache_dir: str, earlier: Collection[Package] = (), update: Collection[str] = ()
) -> Solution:
    """The newest packages; but those of `earlier` stay where they can, except the ones named in `update`."""
    # In a process of its own, since nothing else can interrupt it.
    done = programs.run_python(__name__, pickle.dumps((problem, cache_dir, list(earlier), list(update))))
    if done.code:
        said = done.stderr.decode(errors="replace").strip()
        raise UserError(f"conda's solver ended with code {done.code}: {said}", exit_code=ExitCode.ENVIRONMENT)
    answer: Solution | UserError = pickle.loads(done.stdout)
    if isinstance(answer, UserError):
        raise answer
    return answer


def main() -> None:
    problem, cache_dir, earlier, update = pickle.load(sys.stdin.buffer)
    answer: Solution | UserError
    try:
        answer = asyncio.run(_Solver(problem, cache_dir).solve(earlier, update))
    except GatewayError as error:
        message = f"cannot read the index of {' or '.join(problem.channels)}: {error}"
        answer = UserError(message, exit_code=ExitCode.ENVIRONMENT)
    except SolverError as error:
        answer = Unsolvable(str(error).strip())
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

    async def solve(self, earlier: Collection[Package], update: Collection[str]) -> Solution:
        newest = await self._attempt() if update else []
        updated = [
            f"{r.name.normalized} =={r.version} {r.build}" for r in newest if r.name.normalized in update
        ]
        kept = await self._records([package for package in earlier if package.name not in update])
        wanted = [*self._specs, *map(_match_spec, self._problem.constraints)]
        kept = [record for record in kept if all(_allows(spec, record) for spec in wanted)]
        try:
            records = await self._attempt(updated, fixed=kept)
        except SolverError:
            records = await self._attempt(updated, preferred=kept)
        return {self._package(record): tuple(map(name_in, record.depends)) for record in records}

    async def _records(self, packages: list[Package]) -> list[rattler.RepoDataRecord]:
        names, digests = [each.name for each in packages], {each.sha256 for each in packages}
        found = await self._gateway.query(list(self._channels), self._platforms, names, recursive=False)
        records = (record for group in found for record in group if (record.sha256 or b"").hex() in digests)
        return list({record.name.normalized: record for record in records}.values())

    async def _attempt(
        self,
        constraints: Sequence[str] = (),
        fixed: Sequence[rattler.RepoDataRecord] = (),
        preferred: Sequence[rattler.RepoDataRecord] = (),
    ) -> list[rattler.RepoDataRecord]:
        # Solving for an old system, not for this one, gives packages that a whole team can use.
        system = {"__glibc": self._problem.glibc, "__linux": "4.18", "__unix": "0"}
        return await rattler.solve(
            list(self._channels),
            self._specs,
            gateway=self._gateway,
            platforms=self._platforms,
            constraints=[*self._problem.constraints, *constraints],
            pinned_packages=fixed,
            locked_packages=preferred,
            virtual_packages=[
                rattler.GenericVirtualPackage(
                    rattler.PackageName(name), rattler.Version(version), BuildString("0")
                )
                for name, version in system.items()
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
