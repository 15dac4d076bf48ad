"""The types of flags' values. Each takes all that Bazel's flag of the same name does."""

import os
import re
from typing import Any, NamedTuple

import click

from pybuild.api.coverage import read_filter
from pybuild.errors import UserError
from pybuild.host.view import FOLDERS

_NUMBER = r"\d+\.?\d*|\.\d+"
_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1, "": 1, "ms": 1e-3, "ns": 1e-9}
_SANDBOXED = ("sandboxed", "linux-sandbox", "processwrapper-sandbox", "darwin-sandbox", "docker")
_UNSANDBOXED = ("local", "standalone")
_REMOTE = ("remote", "dynamic", "dynamic_worker")
_WORKERS = ("worker", "multiplex-worker")

Parameter = click.Parameter | None
Context = click.Context | None


def keyword(*choices: str) -> click.Choice[str]:
    return click.Choice(choices, case_sensitive=False)


class Size(click.ParamType[int]):
    name = "size"

    def convert(self, value: Any, param: Parameter, ctx: Context) -> int:
        match = re.fullmatch(r"(\d+(?:\.\d+)?)([KMGT]?)", str(value).upper())
        if not match:
            self.fail(f"{value!r} is not a size such as 500M or 20G", param, ctx)
        return int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " "))


class Duration(click.ParamType[float]):
    """In seconds."""

    name = "duration"

    def convert(self, value: Any, param: Parameter, ctx: Context) -> float:
        match = re.fullmatch(f"({_NUMBER})([a-z]*)", str(value))
        if not match or match[2] not in _SECONDS_IN:
            self.fail(f"{value!r} is not a duration such as 90s, 10m, 2h or 30d", param, ctx)
        return float(match[1]) * _SECONDS_IN[match[2]]


class Assignment(click.ParamType[str]):
    name = "name=value"

    def convert(self, value: Any, param: Parameter, ctx: Context) -> str:
        if not re.match(r"[^=]+=", value):
            # The value may be a credential, so it is not repeated.
            self.fail("it must be NAME=VALUE", param, ctx)
        return str(value)


class Jobs(click.ParamType[int]):
    """Zero leaves it to the build."""

    name = "count"

    def convert(self, value: Any, param: Parameter, ctx: Context) -> int:
        if str(value) in ("auto", "0"):
            return 0
        amount = _amount(str(value))
        if amount is None:
            self.fail(
                f"{value!r} is not a number, 'auto', or such as HOST_CPUS-1 or HOST_CPUS*.5", param, ctx
            )
        return max(round(amount), 1)


class Resource(click.ParamType[tuple[str, float]]):
    name = "name=amount"

    def convert(self, value: Any, param: Parameter, ctx: Context) -> tuple[str, float]:
        name, _, text = value.partition("=")
        amount = _amount(text)
        if not name or amount is None:
            self.fail(f"{value!r} is not such as gpu=2, cpu=HOST_CPUS-1 or memory=HOST_RAM*.5", param, ctx)
        return name, max(amount, 0.0)


class MountPair(click.ParamType[tuple[str, str]]):
    """Gives the path that commands see, and the real one."""

    name = "source[:target]"

    def convert(self, value: Any, param: Parameter, ctx: Context) -> tuple[str, str]:
        # As in Bazel, a backslash keeps a colon in a name.
        paths = [os.path.expanduser(each.replace("\\:", ":")) for each in re.split(r"(?<!\\):", value)]
        source, target = paths[0], "/" + os.path.normpath(paths[-1]).lstrip("/")
        if len(paths) > 2 or not all(map(os.path.isabs, paths)):
            self.fail(f"{value!r} is not one absolute path, or two with a colon between them", param, ctx)
        if not os.path.exists(source):
            self.fail(f"{source} does not exist", param, ctx)
        if target in ("/", "/tmp") or f"{target}/".startswith(("/pybuild/", "/proc/", "/sys/", "/dev/")):
            self.fail(f"the sandbox has a {target} of its own", param, ctx)
        top, _, inner = target[1:].partition("/")
        folder = os.path.dirname(os.path.join(os.path.realpath(f"/{top}"), inner))
        if f"/{top}" in FOLDERS and os.path.realpath(folder) != folder:
            self.fail(f"the way to {target} has a link; give {os.path.realpath(target)}", param, ctx)
        return target, os.path.realpath(source)


def _amount(text: str) -> float | None:
    """A number, or what this machine has, less or times a number. Memory is in MiB."""
    if re.fullmatch(_NUMBER, text):
        return float(text)
    match = re.fullmatch(rf"(auto|HOST_CPUS|HOST_RAM)(?:([-*])({_NUMBER}))?", text)
    if not match:
        return None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") >> 20
    whole = memory if match[1] == "HOST_RAM" else len(os.sched_getaffinity(0))
    if not match[2]:
        return whole
    return whole - float(match[3]) if match[2] == "-" else whole * float(match[3])


class PerTest(click.ParamType[tuple[str, int]]):
    """A filter of labels, which is "" for all, and a count. With `default`, that word gives zero."""

    name = "[regexes@]count"

    def __init__(self, default: bool = False) -> None:
        self._takes_default = default

    def convert(self, value: Any, param: Parameter, ctx: Context) -> tuple[str, int]:
        labels, _, count = value.rpartition("@")
        is_default = self._takes_default and count == "default"
        if not is_default and not (count.isdecimal() and int(count) > 0):
            self.fail(f"{value!r} is not a count such as 3, or //gpu/.*@3 for some tests", param, ctx)
        try:
            read_filter(labels, "before the @")
        except UserError as error:
            self.fail(error.message, param, ctx)
        return labels, 0 if is_default else int(count)


class Strategy(NamedTuple):
    sandbox: bool = True
    # Whether the list has an executor before any way to run here.
    prefers_remote: bool = True
    workers: bool = True


class Strategies(click.ParamType[Strategy]):
    name = "strategies"

    def convert(self, value: Any, param: Parameter, ctx: Context) -> Strategy:
        listed = [name for name in value.split(",") if name]
        names = [name for name in listed if name not in _WORKERS]
        for name in names:
            if name not in (*_SANDBOXED, *_UNSANDBOXED, *_REMOTE):
                self.fail(f"{name!r} is not a strategy such as 'sandboxed', 'local' or 'remote'", param, ctx)
        here = next((name for name in names if name not in _REMOTE), "sandboxed")
        workers = not listed or listed != names
        return Strategy(here in _SANDBOXED, not names or names[0] in _REMOTE, workers)


class Helper(click.ParamType[tuple[str, str]]):
    """A credential helper's scope and program."""

    name = "[scope=]program"

    def convert(self, value: Any, param: Parameter, ctx: Context) -> tuple[str, str]:
        match = re.fullmatch(r"(?:((?:\*\.)?[\w.-]+)=)?([^=]+)", value)
        if not match:
            self.fail(f"{value!r} is not PROGRAM, HOST=PROGRAM or *.DOMAIN=PROGRAM", param, ctx)
        return (match[1] or "").lower(), match[2]
