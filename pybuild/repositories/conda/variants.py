"""Which builds of a package ask for hardware, and what to say when a solution has passed one over."""

import re
from collections.abc import Collection, Iterable, Iterator

from rattler import MatchSpec, RepoDataRecord

from pybuild.repositories.conda.hardware import ARCHSPEC, CUDA, Hardware, level_of
from pybuild.repositories.conda.package import name_in

# By attribute, the dependencies that ask for it. conda-forge asks for a processor through a package of
# levels, which has one build for each processor that it knows.
_ASKING = {"cuda": re.compile(CUDA), "archspec": re.compile(rf"{ARCHSPEC}|_\w+-microarch-level")}
SET_CUDA = 'set `cuda` to the version of CUDA that your GPU drivers run, such as cuda = "12.8"'


def asking_for(attributes: Collection[str], records: Iterable[RepoDataRecord]) -> set[str]:
    """The names of the records that depend on what one of these attributes states."""
    return {
        record.name.normalized
        for record in records
        if any(_ASKING[each].fullmatch(name_in(spec)) for spec in record.depends for each in attributes)
    }


def is_marker(name: str) -> bool:
    """Such a package's version describes the hardware, and not any software."""
    return bool(_ASKING["archspec"].fullmatch(name))


def conflict_hint(explanation: str, hardware: Hardware) -> str | None:
    """The solver explains a conflict only as text, in which virtual packages have their names."""
    hints = []
    if CUDA in explanation:
        hints.append(f"{CUDA} is stated by {hardware.spelled('cuda')}" if hardware.cuda else SET_CUDA)
    if ARCHSPEC in explanation:
        hints.append(
            f"{ARCHSPEC} is stated by {hardware.spelled('archspec')}"
            if hardware.archspec
            else 'set `archspec` to the oldest processor that you use, such as archspec = "x86_64_v3"'
        )
    return "; ".join(hints) or None


def left_for_want_of_a_driver(
    chosen: Collection[RepoDataRecord], with_any_driver: Collection[RepoDataRecord], hardware: Hardware
) -> dict[str, str]:
    """By name, a warning for each of `chosen` that needs no driver, and would if there were a new one."""
    versions = {record.name.normalized: record.version for record in with_any_driver}
    left = asking_for(["cuda"], with_any_driver) - asking_for(["cuda"], chosen)
    advice = f"it needs more than {hardware.spelled('cuda')}" if hardware.cuda else f"for that, {SET_CUDA}"
    return {
        name: f"{name} {record.version} is locked, and not the build of {versions[name]} for GPUs: {advice}"
        for record in chosen
        if (name := record.name.normalized) in left
    }


def left_for_another_build(
    chosen: Collection[RepoDataRecord], builds: Collection[RepoDataRecord], specs: Iterable[MatchSpec]
) -> dict[str, str]:
    """The same, for those that `specs` name and that have builds for GPUs among `builds`."""
    allowed = (build for spec in specs for build in builds if spec.matches(build))
    left = asking_for(["cuda"], allowed) - asking_for(["cuda"], chosen)
    return {
        name: f"{name} {record.version} is locked as {record.build}, which asks for no GPU, although `cuda` "
        f"is set: to insist, name a build in `packages`, such as '{name} * cuda*'"
        for record in chosen
        if (name := record.name.normalized) in left
    }


def unknown_processor(levels: Collection[RepoDataRecord], archspec: str) -> Iterator[str]:
    """`levels` are the builds of the package of levels."""
    known = {spec.split()[-1] for record in levels for spec in record.depends if name_in(spec) == ARCHSPEC}
    if archspec not in known and level_of(archspec) in known:
        yield (
            f"the channel does not know the processor {archspec}, so no build that asks for one is chosen: "
            f'write archspec = "{level_of(archspec)}"'
        )
