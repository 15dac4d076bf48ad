"""`pybuild cache stats` and `gc`."""

from typing import Any

import click

from pybuild.cleanup.collector import collect
from pybuild.cleanup.inventory import Inventory, measure
from pybuild.cli import flags as options
from pybuild.cli.flag_values import Duration, Size
from pybuild.cli.invocation import Command, Invocation
from pybuild.execution.options import DEFAULT_CACHE_SIZE
from pybuild.store.disk_cache import DiskCache
from pybuild.workspace import cache_dir

_cache_flags = options.group(
    click.option("--disk_cache", metavar="DIR", help="The cache, if not the one that builds here use."),
    click.option(
        "--disk_cache_max_size",
        type=Size(),
        default=DEFAULT_CACHE_SIZE,
        help="Its limit, 20G by default.",
    ),
    options.config_flag,
)


@click.group()
def cache() -> None:
    """Measure or shrink what pybuild keeps: results, toolchains, repositories and output bases."""


@cache.command(cls=Command, inherits=("build",))
@_cache_flags
@click.pass_obj
def stats(invocation: Invocation, /, **flags: Any) -> None:
    """Print what the disk cache holds, and what else is kept."""
    if disk_cache := _open(invocation, flags):
        usage = disk_cache.stats()
        click.echo(f"folder: {disk_cache.root}")
        click.echo(f"results: {usage.results}")
        click.echo(f"analyses: {usage.analyses}")
        click.echo(f"size: {_spell(usage.size)}")
        click.echo(f"limit: {_spell(disk_cache.max_size)}")
    for kind, amount in measure(Inventory(cache_dir()).entries).items():
        click.echo(f"{kind.value}: {amount.entries} ({_spell(amount.size)})")


@cache.command(cls=Command, inherits=("build",))
@_cache_flags
@click.option("--max_size", type=Size(), help="Shrink the disk cache to this, not its limit; 0 empties it.")
@click.option(
    "--max_age",
    type=Duration(),
    default="30d",
    help="Remove the toolchains, packages and repositories that were not used for this long; 30d by default.",
)
@click.pass_obj
def gc(invocation: Invocation, /, max_size: int | None, max_age: float, **flags: Any) -> None:
    """Remove what is no longer used, and the oldest results beyond the limit. Builds may run meanwhile."""
    freed = 0
    if disk_cache := _open(invocation, flags):
        removed = disk_cache.collect(disk_cache.max_size if max_size is None else max_size)
        click.echo(f"results removed: {removed.results}")
        click.echo(f"analyses removed: {removed.analyses}")
        freed += removed.size
    others = collect(cache_dir(), max_age, invocation.interrupted, invocation.terminal.warning)
    for kind, amount in others.items():
        if amount.entries:
            click.echo(f"{kind.value} removed: {amount.entries} ({_spell(amount.size)})")
            freed += amount.size
    click.echo(f"size freed: {_spell(freed)}")


def _open(invocation: Invocation, flags: dict[str, Any]) -> DiskCache | None:
    if not (root := options.disk_cache(flags)):
        invocation.terminal.say("The disk cache is turned off by an empty --disk_cache")
        return None
    return DiskCache(root, flags["disk_cache_max_size"], invocation.terminal.warning)


def _spell(size: int) -> str:
    """As the flags take it."""
    power = min(max(size.bit_length() - 1, 0) // 10, 4)
    return f"{size / 1024**power:.1f}".removesuffix(".0") + ["", "K", "M", "G", "T"][power]
