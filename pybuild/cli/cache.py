"""`pybuild cache stats` and `gc`."""

from typing import Any

import click

from pybuild.cli import flags as options
from pybuild.cli.invocation import Command, Invocation
from pybuild.errors import ExitCode, UserError
from pybuild.execution.options import DEFAULT_CACHE_SIZE
from pybuild.store.disk_cache import DiskCache

_cache_flags = options.group(
    click.option("--disk_cache", metavar="DIR", help="The cache, if not the one that builds here use."),
    click.option(
        "--disk_cache_max_size",
        type=options.Size(),
        default=DEFAULT_CACHE_SIZE,
        help="Its limit, 20G by default.",
    ),
    options.config_flag,
)


@click.group()
def cache() -> None:
    """Look at the disk cache, or shrink it."""


@cache.command(cls=Command, inherits=("build",))
@_cache_flags
@click.pass_obj
def stats(invocation: Invocation, /, **flags: Any) -> None:
    """Print what the disk cache holds."""
    disk_cache = _open(invocation, flags)
    usage = disk_cache.stats()
    click.echo(f"folder: {disk_cache.root}")
    click.echo(f"results: {usage.results}")
    click.echo(f"size: {_spell(usage.size)}")
    click.echo(f"limit: {_spell(disk_cache.max_size)}")


@cache.command(cls=Command, inherits=("build",))
@_cache_flags
@click.option(
    "--max_size", type=options.Size(), help="Shrink to this instead of the limit; 0 empties the cache."
)
@click.pass_obj
def gc(invocation: Invocation, /, max_size: int | None, **flags: Any) -> None:
    """Remove the least recently used results beyond the limit. Builds may run meanwhile."""
    disk_cache = _open(invocation, flags)
    removed = disk_cache.collect(disk_cache.max_size if max_size is None else max_size)
    click.echo(f"results removed: {removed.results}")
    click.echo(f"size freed: {_spell(removed.size)}")


def _open(invocation: Invocation, flags: dict[str, Any]) -> DiskCache:
    if not (root := options.disk_cache(flags)):
        raise UserError(
            "the disk cache is turned off by an empty --disk_cache", exit_code=ExitCode.BAD_COMMAND_LINE
        )
    return DiskCache(root, flags["disk_cache_max_size"], invocation.terminal.warning)


def _spell(size: int) -> str:
    """As the flags take it."""
    power = min(max(size.bit_length() - 1, 0) // 10, 4)
    return f"{size / 1024**power:.1f}".removesuffix(".0") + ["", "K", "M", "G", "T"][power]
