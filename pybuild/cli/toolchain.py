"""`pybuild toolchain pin` and `fetch`."""

import os

import click

from pybuild.cli.invocation import Invocation
from pybuild.loading.repositories import RULES_DIR
from pybuild.toolchain.pins import WORKSPACE_PIN, default_pin_file, host_platform, read_pins, write_pins
from pybuild.toolchain.repositories import NAMES, provide
from pybuild.workspace import cache_dir


@click.group()
def toolchain() -> None:
    """Pin the workspace's LLVM, or fetch toolchains ahead of a build."""


@toolchain.command()
@click.option("--llvm_version", required=True, metavar="VERSION", help="Such as 19 or 19.1.7.")
@click.pass_obj
def pin(invocation: Invocation, /, llvm_version: str) -> None:
    """Write pybuild-toolchain.json, so that everyone builds this workspace with that LLVM."""
    from pybuild.toolchain.solve import solve_pins

    path, platform = os.path.join(invocation.workspace, WORKSPACE_PIN), host_platform()
    by_default = read_pins(default_pin_file(RULES_DIR)).get(platform, {})
    names = [name for name in NAMES if name in ("llvm", "mlir") or name not in by_default]
    pins = read_pins(path) if os.path.exists(path) else {}
    pins[platform] = solve_pins(names, llvm_version, platform, cache_dir())
    write_pins(path, pins)

    version = pins[platform]["llvm"].version
    for name, pinned in pins[platform].items():
        if not pinned.packages:
            invocation.terminal.warning(f"{pinned.channel} has no @{name} to go with LLVM {version}")
    for other, repositories in pins.items():
        if "llvm" in repositories and repositories["llvm"].version != version:
            invocation.terminal.warning(f"{other} is still pinned to LLVM {repositories['llvm'].version}")
    invocation.terminal.say(f"Pinned LLVM {version} for {platform} in {WORKSPACE_PIN}")


@toolchain.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.pass_obj
def fetch(invocation: Invocation, /, names: tuple[str, ...]) -> None:
    """Install these pinned repositories, or all, and print where each is."""
    pin_file = invocation.found_workspace and os.path.join(invocation.found_workspace, WORKSPACE_PIN)
    for name in names or NAMES:
        with invocation.terminal.live():
            repository = provide(
                name,
                rules_dir=RULES_DIR,
                cache_dir=cache_dir(),
                pin_file=pin_file if pin_file and os.path.exists(pin_file) else None,
                system_llvm=None,
                progress=invocation.terminal.fetching,
            )
        click.echo(f"@{name} {repository.installation.path}")
