"""`pybuild target show`, `kinds`, `options` and `tags`."""

import json
from collections.abc import Iterable
from typing import Any

import click

from pybuild.analysis.typed_targets import Registry
from pybuild.cli import flags as common
from pybuild.cli.invocation import Command, Invocation
from pybuild.targets.model import Option
from pybuild.targets.reader import Reader


@click.group()
def target() -> None:
    """Look at typed targets, and at their kinds."""


@target.command(cls=Command, inherits=("build",))
@click.argument("spec")
@common.repository_flags
@click.pass_obj
def show(invocation: Invocation, /, spec: str, **flags: Any) -> None:
    """Print a target as flat JSON. SPEC is a label, a tag, the string form in quotes, or JSON."""
    with invocation.session(flags) as session:
        found = session.engine.get(session.analyzer.typed_targets.resolve, spec, invocation.folder)
    click.echo(found.to_json())


@target.command(cls=Command, inherits=("build",))
@common.repository_flags
@click.pass_obj
def kinds(invocation: Invocation, /, **flags: Any) -> None:
    """List the kinds, built in and registered."""
    _print_table((name, kind.doc) for name, kind in _registry(invocation, flags).kinds.items())


@target.command(cls=Command, inherits=("build",))
@click.argument("kind")
@common.repository_flags
@click.pass_obj
def options(invocation: Invocation, /, kind: str, **flags: Any) -> None:
    """List a kind's options, with their types and defaults."""
    found = Reader(_registry(invocation, flags).kinds).kind(kind)
    _print_table((name, str(option.type), _describe(option)) for name, option in found.options.items())


@target.command(cls=Command, inherits=("build",))
@common.repository_flags
@click.pass_obj
def tags(invocation: Invocation, /, **flags: Any) -> None:
    """List the registered tags, each with its target's label."""
    _print_table((tag, str(label)) for tag, label in _registry(invocation, flags).tags.items())


def _registry(invocation: Invocation, flags: dict[str, Any]) -> Registry:
    with invocation.session(flags) as session:
        registry: Registry = session.engine.get(session.analyzer.typed_targets.registry)
    return registry


def _describe(option: Option) -> str:
    sentences = [option.doc]
    if option.values:
        sentences.append(f"One of {', '.join(map(json.dumps, option.values))}.")
    defaults = [f"{json.dumps(value)} for {mcpu}" for mcpu, value in option.default_by_mcpu.items()]
    if option.default is not None:
        defaults.insert(0, json.dumps(option.default))
    if defaults:
        sentences.append(f"Default: {'; '.join(defaults)}.")
    return " ".join(" ".join(sentences).split())


def _print_table(rows: Iterable[tuple[str, ...]]) -> None:
    ordered = sorted(rows)
    widths = [max(map(len, column)) for column in zip(*ordered, strict=True)]
    for row in ordered:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
