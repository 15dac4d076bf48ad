"""`pybuild query` and `aquery`."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

import click

from pybuild.api.label import Label
from pybuild.cli import flags as options
from pybuild.cli.invocation import Command, Invocation
from pybuild.errors import ExitCode, UserError
from pybuild.query import syntax
from pybuild.query.formats import FORMATS
from pybuild.query.targets import TargetGraph

# Bazel's code for an answer that --keep_going has left incomplete.
_PARTIAL_ANSWER = 3


@click.command(cls=Command)
@click.argument("expression", nargs=-1, required=True)
@click.option("--output", type=click.Choice(list(FORMATS)), default="label", help="The form of the answer.")
@options.switch("implicit_deps", default=True, help="Follow what a rule adds itself, such as its compiler.")
@options.switch("keep_going", "-k", help="Answer as far as possible after an error.")
@options.repository_flags
@click.pass_obj
def query(invocation: Invocation, /, expression: tuple[str, ...], output: str, **flags: Any) -> int:
    """List targets, in Bazel's query language: 'deps(//a)', 'rdeps(//..., //a:b.h)'."""
    from pybuild.query.evaluation import Evaluator

    parsed = syntax.parse(" ".join(expression))
    with invocation.session(flags) as session, _failing_as_query():
        targets = TargetGraph(
            session.analyzer, invocation.folder, flags["implicit_deps"], flags["keep_going"]
        )
        evaluator = Evaluator(targets)
        labels = sorted(evaluator.evaluate(parsed, {}), key=Label.handle_prefix)
        is_path = isinstance(parsed, syntax.Call) and parsed.function == "somepath"
        lines = list(FORMATS[output](targets, evaluator.path if is_path else labels))
    for error in targets.errors.values():
        invocation.terminal.error(error)
    _answer(invocation, lines)
    return _PARTIAL_ANSWER if targets.errors else ExitCode.SUCCESS


@click.command(cls=Command, inherits=("build",))
@click.argument("expression", nargs=-1, required=True)
@click.option("--output", type=click.Choice(["text", "json"]), default="text", help="The form of the answer.")
@options.build_flags
@click.pass_obj
def aquery(invocation: Invocation, /, expression: tuple[str, ...], output: str, **flags: Any) -> None:
    """Show the actions of targets, with commands and inputs: //a, 'mnemonic(CppLink, deps(//a))'."""
    from pybuild.query import actions

    request = options.request(flags, (), invocation.folder)
    with invocation.session(flags) as session, _failing_as_query():
        found = actions.find_actions(" ".join(expression), session.analyzer, request, session.analyze)
        entries = [actions.describe(action, session.interpreter.call) for action in found]
    if output == "json":
        click.echo(json.dumps(entries, indent=2))
    else:
        _answer(invocation, [line for entry in entries for line in actions.as_text(entry)])


@contextlib.contextmanager
def _failing_as_query() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        if error.exit_code != ExitCode.BUILD_FAILED:
            raise
        # The engine keeps the original.
        failure = UserError(error.message, error.location, error.hint, ExitCode.QUERY_FAILED)
        failure.context = error.context
        raise failure from None


def _answer(invocation: Invocation, lines: list[str]) -> None:
    if lines:
        click.echo("\n".join(lines))
    else:
        invocation.terminal.labelled("INFO", "green", "Empty results")
