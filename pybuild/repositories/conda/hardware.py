"""The machines that conda packages are chosen for. They are stated, so that everyone locks the same."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from pybuild.errors import UserError, did_you_mean

# The virtual packages by which conda's packages ask for hardware.
CUDA, ARCHSPEC = "__cuda", "__archspec"

# Drivers have numbers of their own, such as 570.86, and wheels write 12.8 as 128.
_CUDA_VERSION = re.compile(r"[1-9]\d?(\.\d+){0,2}")
_FAMILIES = {"64": "x86_64", "32": "x86", "arm64": "aarch64"}


class Hardware(NamedTuple):
    # The newest CUDA that the GPU's driver runs; "" for no driver.
    cuda: str = ""
    # A processor, as the library archspec names it; "" for any of the platform's.
    archspec: str = ""

    def on(self, platform: str) -> "Hardware":
        """A processor of another family says nothing about this platform's."""
        family = baseline(platform)
        if self.archspec in ("", family) or _processors()[self.archspec].family.name != family:
            return self._replace(archspec="")
        return self

    def differences(self, other: "Hardware") -> list[str]:
        """The names of the attributes."""
        return [name for name in self._fields if getattr(self, name) != getattr(other, name)]

    def spelled(self, attribute: str) -> str:
        value = getattr(self, attribute)
        return f'{attribute} = "{value}"' if value else f"no {attribute}"


def baseline(platform: str) -> str:
    """The name that stands for every processor of a platform such as linux-64."""
    cpu = platform.partition("-")[2]
    return _FAMILIES.get(cpu, cpu)


def level_of(archspec: str) -> str:
    """The best level, such as x86_64_v3, that a processor such as zen2 has."""
    return str(_processors()[archspec].generic.name)


def checked_hardware(cuda: str, archspec: str) -> Hardware:
    """From the attributes of a `conda_repository`."""
    if cuda and not _CUDA_VERSION.fullmatch(cuda):
        raise UserError(f"cuda = {cuda!r} is not a version of CUDA", hint=_cuda_hint(cuda))
    if archspec and archspec not in _processors():
        hint = did_you_mean(archspec.lower().replace("-", "_"), _processors())
        raise UserError(
            f"archspec = {archspec!r} is not a processor that conda knows",
            hint=hint or "write a level such as 'x86_64_v3', or a name such as 'zen4'",
        )
    return Hardware(cuda, archspec)


def _cuda_hint(given: str) -> str:
    if found := re.fullmatch(r"(?:cuda|cu|v|[>=~]=?)?[ -]?(1\d)\.?(\d)?(\.[*x])?", given.strip().lower()):
        return f"did you mean '{found[1]}.{found[2] or 0}'?"
    return "write what nvidia-smi shows as 'CUDA Version' on the oldest machine, such as '12.8'"


def _processors() -> Mapping[str, Any]:
    # Few workspaces name a processor, and the table is slow to load.
    from archspec.cpu import TARGETS  # type: ignore[import-untyped]

    processors: Mapping[str, Any] = TARGETS
    return processors
