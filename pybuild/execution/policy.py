"""What a command may see, where it may run, and who may keep its result.

Tags and flags are read here and nowhere else. The sandbox, the keys and the caches read only the `Policy`.
"""

import functools
import math
import os
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from pybuild.api.action import SpawnAction
from pybuild.errors import UserError
from pybuild.execution import gpus
from pybuild.execution.host_paths import HostPaths, host_paths
from pybuild.execution.keys import Recipe, command_text
from pybuild.execution.machine import Machine
from pybuild.execution.scanning import NATIVE
from pybuild.workspace import home_of_workers

Amounts = tuple[tuple[str, float], ...]
Properties = tuple[tuple[str, str], ...]

# Stands for the devices, the processor or the host of a remote worker, of which nothing is known here.
ON_WORKERS = "remote"

_PROCESSOR_TAG = "depends-on-processor"
_ALL_CORES = 2.0**20
_UNSANDBOXED = ("no-sandbox", "local")
_UNCACHED = ("no-cache", "local", "external")
_NOT_CACHED_REMOTELY = (*_UNCACHED, "no-remote", "no-remote-cache")
_LOCAL_ONLY = (*_UNSANDBOXED, "no-remote", "no-remote-exec", "exclusive")


class PolicyFlags(NamedTuple):
    """The flags that have a part in every command's policy."""

    sandbox: bool = True
    default_properties: Properties = ()
    # A digest of which remote executor there is, if any.
    executor: str = ""
    workers: bool = True
    # The number of GPUs in --local_resources.
    gpus: float = 1
    # Whether --fast_recompile is in force.
    shortcuts: bool = False


# A field is keyed if it can change what the command gives.
_KEYED, _NOT_KEYED = {"keyed": True}, {"keyed": False}


# Most actions share a few, so they are told apart by identity, which is quick.
@dataclass(frozen=True, eq=False)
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
    # A digest of the processor, or which of some features it has, if the command depends on that.
    processor: str = field(default="", metadata=_KEYED)
    # Whether its rule says that it needs nothing of the host, and looks files up only by name.
    independent: bool = field(default=False, metadata=_KEYED)
    # The host's identity and the kind of sandbox, unless it does without the host.
    host: str = field(default="", metadata=_KEYED)
    isolation: str = field(default="", metadata=_KEYED)
    # For a command with a work folder, whose path it may write down: what decides that path.
    work_place: str = field(default="", metadata=_KEYED)
    # They choose a remote worker.
    properties: Properties = field(default=(), metadata=_KEYED)
    # Whether its depfile may leave out what it read. That decides which inputs a result is kept under.
    partial_depfile: bool = field(default=False, metadata=_KEYED)
    # What a command that is not keyed by the host names of it, which depends on what is mounted.
    # Its depfile says what it read there.
    host_paths: HostPaths = field(default=HostPaths(), metadata=_KEYED)

    # The features of the processor that its tags name; "" stands for all.
    features: tuple[str, ...] = field(default=(), metadata=_NOT_KEYED)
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
            each.name: value[:] if isinstance(value, HostPaths) else value
            for each in fields(self)
            if each.metadata["keyed"] and (value := getattr(self, each.name)) != each.default
        }


def policy_of(action: SpawnAction, recipe: Recipe, flags: PolicyFlags, machine: Machine) -> Policy:
    try:
        policy = _parse(action.requirements, action.exec_properties, action.worker_protocol, flags)
    except UserError as error:
        raise UserError(f"{action.owner} has {error.message}", hint=error.hint) from None
    if action.work:
        sandbox, places = machine.host.identity().sandbox, machine.host.places
        place = sandbox if sandbox == "namespaces" else os.path.realpath(home_of_workers(places.output_base))
        # A worker tells only of new files, and only a depfile says what was read there.
        can_leave = bool(action.work.depfile and action.layer) and sandbox == "namespaces"
        policy = _with_work(policy, place, can_leave)
    text = command_text(recipe)
    if "native" in text and NATIVE.search(os.fsencode(text)):
        policy = replace(policy, features=("",), remote_execution=False)
    if policy.device_patterns:
        devices, hardware = machine.devices(policy.device_patterns)
        if devices:
            amount = dict(policy.resources).get(gpus.RESOURCE)
            given = "" if amount is None else machine.gpus_given(amount, flags.gpus)
            policy = replace(
                policy, devices=devices, hardware=hardware, gpus_given=given, remote_execution=False
            )
        elif policy.remote_execution:
            policy = replace(policy, hardware=ON_WORKERS)
    if policy.features:
        policy = replace(policy, processor=_processor(policy, machine))
    return _with_host(policy, action, recipe, flags, machine)


def asks_for_no_sandbox(action: SpawnAction, flags: PolicyFlags) -> bool:
    return not (flags.sandbox and action.requirements.isdisjoint(_UNSANDBOXED))


def is_independent(tags: frozenset[str]) -> bool:
    """Whether they say that a command needs nothing of the host."""
    return "host-independent" in tags and "requires-host" not in tags


@functools.lru_cache(1024)
def _with_work(policy: Policy, place: str, can_leave: bool) -> Policy:
    """A work folder exists only in a sandbox."""
    remote = policy.remote_execution and can_leave
    return replace(policy, sandbox=True, work_place=place, worker_protocol="", remote_execution=remote)


def _processor(policy: Policy, machine: Machine) -> str:
    if policy.remote_execution:
        return ON_WORKERS
    return machine.processor() if "" in policy.features else machine.features(policy.features)


def _with_host(
    policy: Policy, action: SpawnAction, recipe: Recipe, flags: PolicyFlags, machine: Machine
) -> Policy:
    host = machine.host
    if policy.independent and policy.sandbox and not (policy.network or policy.device_patterns):
        named = host_paths(recipe, host.view.mount_points)
        if named == policy.host_paths:
            return policy
        if named is not None and action.depfile and not policy.remote_execution:
            return replace(policy, host_paths=named)
    if not policy.remote_execution:
        isolation, identity = host.identity()
        return _on_host(policy, identity, isolation if policy.sandbox else "")
    # A name vouches for the workers too, so that machines with no executor can use their results.
    return _on_host(policy, host.identity().digest if host.options.name else flags.executor, "namespaces")


@functools.lru_cache(1024)
def _on_host(policy: Policy, identity: str, isolation: str) -> Policy:
    return replace(policy, host=identity, isolation=isolation)


@functools.lru_cache(1024)
def _parse(tags: frozenset[str], properties: Properties, worker_protocol: str, flags: PolicyFlags) -> Policy:
    resources = _resources(tags)
    patterns = [tag.removeprefix("device:") for tag in tags if tag.startswith("device:/dev/")]
    if gpus.RESOURCE in dict(resources):
        patterns += gpus.DEVICES
    remote_cache = tags.isdisjoint(_NOT_CACHED_REMOTELY)
    # Nobody has vouched that the action can do without a sandbox, and any input may come from a shortcut.
    shares = flags.sandbox and not flags.shortcuts
    return Policy(
        sandbox=flags.sandbox and tags.isdisjoint(_UNSANDBOXED),
        network="requires-network" in tags and "block-network" not in tags,
        device_patterns=tuple(sorted(patterns)),
        properties=tuple(sorted(dict(flags.default_properties + properties).items())),
        partial_depfile="partial-depfile" in tags,
        independent=is_independent(tags),
        features=tuple(
            sorted(tag.partition(":")[2] for tag in tags if tag.partition(":")[0] == _PROCESSOR_TAG)
        ),
        disk_cache=tags.isdisjoint(_UNCACHED),
        remote_cache=remote_cache,
        upload=remote_cache and shares and "no-remote-cache-upload" not in tags,
        remote_execution=bool(flags.executor) and tags.isdisjoint(_LOCAL_ONLY),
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
