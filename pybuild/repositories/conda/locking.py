"""Brings a lock up to date."""

from collections.abc import Callable, Collection, Iterator, Mapping

from pybuild.errors import UserError
from pybuild.network.options import HelperOptions
from pybuild.repositories.conda.hardware import Hardware, baseline
from pybuild.repositories.conda.lock import Locked, Request
from pybuild.repositories.conda.solve import Problem, Unsolvable, solve

_OVERRIDE = "CONDA_OVERRIDE_"


def relock(
    request: Request,
    earlier: Locked | None,
    platform: str,
    cache_dir: str,
    update: Collection[str],
    helpers: HelperOptions,
    warn: Callable[[str], None],
) -> Locked:
    """`earlier` itself, without reading any index, if it answers `request` and has nothing to `update`."""
    kept = earlier.packages if earlier else ()
    update = [package.name for package in kept if package.name in update]
    if earlier and not update and not (earlier.mismatch(request, platform) or earlier.other_python(request)):
        return earlier

    def advise(text: str) -> None:
        warn(f"in {request.title}, {text}")

    runtime, hardware = request.runtime, request.hardware.on(platform)
    if request.hardware.archspec not in (hardware.archspec, baseline(platform)):
        advise(f"{request.hardware.spelled('archspec')} is for another platform, and {platform} does without")
    problem = Problem(
        request.specs, platform, request.channels, runtime.constraints(), runtime.glibc, helpers, hardware
    )
    restated = earlier.hardware.differences(hardware) if earlier else []
    try:
        solution = solve(problem, cache_dir, kept, update, restated, advise)
    except Unsolvable as error:
        must_suit = f"glibc {runtime.glibc}, libstdcxx {runtime.gcc} and Python {runtime.python}"
        raise UserError(
            f"the packages for {request.title} cannot be had: {error.message}",
            request.location,
            "; ".join(filter(None, [error.hint, f"they must also suit {must_suit}"])),
        ) from None
    except UserError as error:
        raise error.at(request.location) from None
    packages = tuple(sorted(solution, key=lambda package: package.name))
    return Locked(tuple(sorted(set(request.specs))), request.channels, runtime.glibc, packages, hardware)


def ignored_overrides(environment: Mapping[str, str], requests: Collection[Request]) -> Iterator[str]:
    """A warning for each variable that would tell conda of another machine than the requests state."""
    for variable, value in sorted(environment.items()):
        if requests and variable.startswith(_OVERRIDE):
            name = variable.removeprefix(_OVERRIDE).lower()
            if name not in Hardware._fields:
                yield f"{variable} is ignored: packages are chosen for the pinned toolchain, on any machine"
            elif all(getattr(request.hardware, name) != value for request in requests):
                yield f"{variable} is ignored: the attribute `{name}` of conda_repository decides"


def changes(earlier: Locked | None, later: Locked | None) -> Iterator[str]:
    """A line for each package that came, went or changed."""
    old, new = (
        {each.name: each for each in locked.packages} if locked else {} for locked in (earlier, later)
    )
    for name in sorted(old.keys() | new.keys()):
        if name not in new:
            yield f"- {name} {old[name].version}"
        elif name not in old:
            yield f"+ {name} {new[name].version}"
        elif old[name].version != new[name].version:
            yield f"  {name} {old[name].version} -> {new[name].version}"
        elif old[name].build != new[name].build:
            yield f"  {name} {old[name].version}, {old[name].build} -> {new[name].build}"
        elif old[name] != new[name]:
            yield f"  {name} {old[name].version}, another build"
