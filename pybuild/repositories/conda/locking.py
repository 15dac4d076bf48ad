"""Brings a lock up to date."""

from collections.abc import Collection, Iterator

from pybuild.errors import UserError
from pybuild.network.options import HelperOptions
from pybuild.repositories.conda.lock import Locked, Request
from pybuild.repositories.conda.solve import Problem, Unsolvable, solve


def relock(
    request: Request,
    earlier: Locked | None,
    platform: str,
    cache_dir: str,
    update: Collection[str],
    helpers: HelperOptions,
) -> Locked:
    """`earlier` itself, without reading any index, if it answers `request` and has nothing to `update`."""
    kept = earlier.packages if earlier else ()
    update = [package.name for package in kept if package.name in update]
    if earlier and not update and not earlier.mismatch(request):
        return earlier
    runtime = request.runtime
    problem = Problem(
        request.specs, platform, request.channels, runtime.constraints(), runtime.glibc, helpers
    )
    try:
        solution = solve(problem, cache_dir, kept, update)
    except Unsolvable as error:
        raise UserError(
            f"the packages for {request.title} cannot be had: {error.message}",
            request.location,
            f"they must also suit glibc {runtime.glibc}, libstdcxx {runtime.gcc} and Python {runtime.python}",
        ) from None
    except UserError as error:
        raise error.at(request.location) from None
    packages = tuple(sorted(solution, key=lambda package: package.name))
    return Locked(tuple(sorted(set(request.specs))), request.channels, runtime.glibc, packages)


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
        elif old[name] != new[name]:
            yield f"  {name} {old[name].version}, another build"
