"""`pybuild toolchain pin` and `fetch`."""

import os

import click

from pybuild.cli.invocation import Invocation
from pybuild.repositories.catalog import RULES_DIR
from pybuild.repositories.conda.package import host_platform
from pybuild.repositories.fetching import Fetching, RepositoryOptions
from pybuild.repositories.toolchain.pins import (
    OF_LLVM,
    WORKSPACE_PIN,
    Pin,
    default_pin_file,
    read_pins,
    write_pins,
)
from pybuild.repositories.toolchain.repositories import NAMES, USUAL, provide
from pybuild.workspace import cache_dir


@click.group()
def toolchain() -> None:
    """Pin the workspace's LLVM, or fetch toolchains ahead of a build."""


@toolchain.command()
@click.option("--llvm_version", metavar="VERSION", help="Such as 19 or 19.1.7.")
@click.option("--cuda_version", metavar="VERSION", help="Such as 12 or 12.4.")
@click.option("--cmake_version", metavar="VERSION", help="Such as 4 or 4.1.")
@click.pass_obj
def pin(
    invocation: Invocation, /, llvm_version: str | None, cuda_version: str | None, cmake_version: str | None
) -> None:
    """Write pybuild-toolchain.json, so that everyone builds this workspace with that LLVM, CUDA or CMake."""
    # The solver is slow to import.
    from pybuild.repositories.toolchain.solve import PRODUCTS, solve_pins

    if llvm_version is None and cuda_version is None and cmake_version is None:
        raise click.UsageError("Missing option '--llvm_version', '--cuda_version' or '--cmake_version'.")
    path, platform = os.path.join(invocation.workspace, WORKSPACE_PIN), host_platform()
    defaults = read_pins(default_pin_file(RULES_DIR))
    pins = read_pins(path) if os.path.exists(path) else {}
    solved: dict[str, Pin] = {}
    invocation.keep_collector_out()
    if llvm_version is not None:
        names = [name for name in NAMES if name in OF_LLVM or name not in defaults.get(platform, {})]
        solved |= solve_pins(names, llvm_version, platform, cache_dir())
    any_llvm = defaults["linux-64"]["llvm"].version
    if cuda_version is not None:
        solved |= solve_pins(["cuda"], any_llvm, platform, cache_dir(), cuda_version)
    if cmake_version is not None:
        solved |= solve_pins(["cmake"], any_llvm, platform, cache_dir(), cmake_version=cmake_version)
    pins[platform] = pins.get(platform, {}) | solved
    write_pins(path, pins)

    for name, pinned in solved.items():
        if not pinned.packages:
            invocation.terminal.warning(f"{pinned.channel} has no @{name} to go with LLVM {pinned.version}")
    for name, asked in ("llvm", llvm_version), ("cuda", cuda_version), ("cmake", cmake_version):
        if asked is None:
            continue
        version = solved[name].version
        for other, repositories in pins.items():
            if name in repositories and repositories[name].version != version:
                older = repositories[name].version
                invocation.terminal.warning(f"{other} is still pinned to {PRODUCTS[name]} {older}")
        invocation.terminal.say(f"Pinned {PRODUCTS[name]} {version} for {platform} in {WORKSPACE_PIN}")


@toolchain.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.pass_obj
def fetch(invocation: Invocation, /, names: tuple[str, ...]) -> None:
    """Install these pinned repositories, or the usual ones, and print where each is."""
    pin_file = invocation.found_workspace and os.path.join(invocation.found_workspace, WORKSPACE_PIN)
    marks = invocation.keep_collector_out()
    fetching = Fetching(RepositoryOptions(cache_dir()), invocation.terminal, invocation.interrupted)
    for name in names or USUAL:
        with invocation.terminal.live():
            repository = provide(
                name, RULES_DIR, fetching, pin_file if pin_file and os.path.exists(pin_file) else None
            )
        marks.mark([repository.root])
        click.echo(f"@{name} {repository.root}")
    # An install moves the stamps of files that it shares. A user who can only read would check them in full.
    for folder in fetching.store.guard.in_use():
        fetching.store.guard.forget(folder)
        fetching.store.guard.changes(folder)
    fetching.store.guard.close()
