"""What a command may see, where it may run, and who may keep its result.

Tags and flags are read here and nowhere else. The sandbox, the keys and the caches read only the `Policy`.
"""

import functools
import math
import re
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from pybuild.api.action import SpawnAction
from pybuild.errors import UserError
from pybuild.execution import gpus
from pybuild.execution.machine import Machine

Amounts = tuple[tuple[str, float], ...]
Properties = tuple[tuple[str, str], ...]

# The `hardware` of a command that needs devices which only a remote worker may have.
REMOTE_HARDWARE = "remote"

# What -march=native and its kin mean depends on the processor.
_NATIVE = re.compile(r"(=|(arch|cpu|tune)\s+(-Xclang\s+)?)native")
_ALL_CORES = 2.0**20
_UNSANDBOXED = ("no-sandbox", "local")
_UNCACHED = ("no-cache", "local", "external")
_NOT_CACHED_REMOTELY = (*_UNCACHED, "no-remote", "no-remote-cache")
_LOCAL_ONLY = (*_UNSANDBOXED, "no-remote", "no-remote-exec", "exclusive")


class PolicyFlags(NamedTuple):
    """The flags that have a part in every command's policy."""

    sandbox: bool = True
    default_properties: Properties = ()
    has_remote_executor: bool = False
    workers: bool = True
    # The number of GPUs in --local_resources.
    gpus: float = 1


# A field is keyed if it can change what the command gives.
_KEYED, _NOT_KEYED = {"keyed": True}, {"keyed": False}


@dataclass(frozen=True)
class Policy:
    sandbox: bool = field(default=True, metadata=_KEYED)
    network: bool = field(default=False, metadata=_KEYED)
    # Patterns for the paths in /dev that it asks for.
    device_patterns: tuple[str, ...] = field(default=(), metadata=_KEYED)
    # Those that this machine has, and a digest of what they are.
    devices: tuple[str, ...] = field(default=(), metadata=_KEYED)
    hardware: str = field(default="", metadata=_KEYED)
    # How many GPUs it is shown, and which if that can matter.
    gpus_given: str = field(default="", metadata=_KEYED)
    # A digest of the processor, if the command asks about that.
    processor: str = field(default="", metadata=_KEYED)
    # They choose a remote worker.
    properties: Properties = field(default=(), metadata=_KEYED)
    # Whether its depfile may leave out what it read. That decides which inputs a result is kept under.
    partial_depfile: bool = field(default=False, metadata=_KEYED)

    disk_cache: bool = field(default=True, metadata=_NOT_KEYED)
    remote_cache: bool = field(default=True, metadata=_NOT_KEYED)
    upload: bool = field(default=True, metadata=_NOT_KEYED)
    remote_execution: bool = field(default=False, metadata=_NOT_KEYED)
    # The protocol of the persistent worker that may run it.
    worker_protocol: str = field(default="", metadata=_NOT_KEYED)
    # What it holds while it runs here.
    resources: Amounts = field(default=(("cpu", 1.0),), metadata=_NOT_KEYED)

    @functools.cached_property
    def keyed(self) -> dict[str, Any]:
        """Its part of every key: the fields that count and are not at their default."""
        return {
            each.name: value
            for each in fields(self)
            if each.metadata["keyed"] and (value := getattr(self, each.name)) != each.default
        }


def policy_of(action: SpawnAction, command_text: str, flags: PolicyFlags, machine: Machine) -> Policy:
    try:
        policy = _parse(action.requirements, action.exec_properties, action.worker_protocol, flags)
    except UserError as error:
        raise UserError(f"{action.owner} has {error.message}", hint=error.hint) from None
    if "native" in command_text and _NATIVE.search(command_text):
        policy = replace(policy, processor=machine.processor(), remote_execution=False)
    if policy.device_patterns:
        devices, hardware = machine.devices(policy.device_patterns)
        if devices:
            amount = dict(policy.resources).get(gpus.RESOURCE)
            given = "" if amount is None else machine.gpus_given(amount, flags.gpus)
            policy = replace(
                policy, devices=devices, hardware=hardware, gpus_given=given, remote_execution=False
            )
        elif policy.remote_execution:
            policy = replace(policy, hardware=REMOTE_HARDWARE)
    return policy


@functools.lru_cache(1024)
def _parse(tags: frozenset[str], properties: Properties, worker_protocol: str, flags: PolicyFlags) -> Policy:
    resources = _resources(tags)
    patterns = [tag.removeprefix("device:") for tag in tags if tag.startswith("device:/dev/")]
    if gpus.RESOURCE in dict(resources):
        patterns += gpus.DEVICES
    remote_cache = tags.isdisjoint(_NOT_CACHED_REMOTELY)
    return Policy(
        sandbox=flags.sandbox and tags.isdisjoint(_UNSANDBOXED),
        network="requires-network" in tags and "block-network" not in tags,
        device_patterns=tuple(sorted(patterns)),
        properties=tuple(sorted(dict(flags.default_properties + properties).items())),
        partial_depfile="partial-depfile" in tags,
        disk_cache=tags.isdisjoint(_UNCACHED),
        remote_cache=remote_cache,
        # Nobody has vouched that the action can do without a sandbox.
        upload=remote_cache and flags.sandbox and "no-remote-cache-upload" not in tags,
        remote_execution=flags.has_remote_executor and tags.isdisjoint(_LOCAL_ONLY),
        # A worker's process would keep the devices that its first action was given.
        worker_protocol=worker_protocol if flags.workers and not patterns else "",
        resources=resources,
    )


def _resources(tags: frozenset[str]) -> Amounts:
    """What the tags `cpu:<count>`, `resources:<name>:<count>` and `exclusive` ask for."""
    needs = {"cpu": 1.0}
    for tag in sorted(tags):
        if tag.startswith(("cpu:", "resources:")):
            name, _, amount = tag.removeprefix("resources:").partition(":")
            if not amount.replace(".", "", 1).isdecimal():
                raise UserError(f"the invalid tag '{tag}'", hint="write 'resources:gpu:1'")
            needs[name] = float(amount)
    if not tags.isdisjoint(("exclusive", "exclusive-if-local")):
        needs["cpu"] = _ALL_CORES
    # Sixty-fourths add up without rounding.
    return tuple(sorted((name, math.ceil(amount * 64) / 64) for name, amount in needs.items()))
