"""`pybuild query`, `cquery` and `aquery`."""

import contextlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pybuild.cli import flags as options
from pybuild.cli.flags.common import F, Flags
from pybuild.cli.invocation import Command, Invocation
from pybuild.errors import ExitCode, UserError
from pybuild.query import syntax
from pybuild.query.targets import Following, TargetGraph
from pybuild.starlark.strings import STRAY_BYTE, to_bytes

if TYPE_CHECKING:
    from pybuild.query.configured import ConfiguredGraph
    from pybuild.session import Session

# Bazel's code for an answer that --keep_going has left incomplete.
_PARTIAL_ANSWER = 3
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_question_flags = options.group(
    click.argument("expression", nargs=-1),
    click.option("--query_file", type=_FILE, help="Read the expression from a file."),
    click.option("--output_file", metavar="FILE", help="Write the answer to a file."),
    options.switch(
        "implicit_deps", default=True, help="Follow what a rule adds itself, such as its compiler."
    ),
    options.switch("tool_deps", default=True, help="Follow tools, which are built to run on this machine."),
    options.switch("consistent_labels", help="Print every label with its repository's canonical name."),
)
_universe_flag = options.repeated(
    "universe_scope", "Analyze these, and not the patterns in the expression.", metavar="PATTERNS"
)
_graph_flag = click.option(
    "--nograph:factored", "unfactored", is_flag=True, expose_value=False, help="No graph is factored."
)


def _output_flag(*forms: str) -> Callable[[F], F]:
    return click.option(
        "--output", type=click.Choice(forms), default=forms[0], help="The form of the answer."
    )


@click.command(cls=Command)
@_output_flag(
    "label", "label_kind", "location", "package", "minrank", "maxrank", "build", "xml", "json", "graph"
)
@click.option(
    "--order_output",
    type=click.Choice(["auto", "no", "deps", "full"]),
    default="auto",
    help="With deps or full, a target comes before what it needs.",
)
@click.option(
    "--xml:default_values/--noxml:default_values",
    "xml_defaults",
    help="List the attributes that are not set.",
)
@_graph_flag
@options.switch("nodep_deps", default=True, help="Follow the package groups in a rule's visibility.")
@options.switch("keep_going", "-k", help="Answer as far as possible after an error.")
@_question_flags
@options.repository_flags
@click.pass_obj
def query(invocation: Invocation, /, output: str, **flags: Any) -> int:
    """List targets, in Bazel's query language: 'deps(//a)', 'rdeps(//..., //a:b.h)'."""
    from pybuild.query import evaluation, formats, xml_format

    parsed = syntax.parse(_question(flags))
    with invocation.session(flags) as session, _failing_as_query():
        targets = _declared(invocation, session, flags)
        labels = evaluation.Evaluator(targets).answer(parsed)
        if flags["order_output"] in ("deps", "full") and not evaluation.is_path(parsed):
            labels = formats.users_first(targets, labels)
        if output == "xml":
            lines = list(xml_format.as_xml(targets, labels, flags["xml_defaults"]))
        else:
            lines = list(formats.FORMATS[output](targets, labels))
    _answer(invocation, flags, targets, lines)
    return _PARTIAL_ANSWER if targets.errors else ExitCode.SUCCESS


@click.command(cls=Command, inherits=("build",))
@_output_flag("label", "label_kind", "files", "starlark", "build", "graph")
@click.option("--starlark:expr", "starlark_expr", metavar="EXPRESSION", help="What to print for `target`.")
@click.option("--starlark:file", "starlark_file", type=_FILE, help="A file that defines format(target).")
@_graph_flag
@_universe_flag
@_question_flags
@options.build_flags
@click.pass_obj
def cquery(invocation: Invocation, /, output: str, **flags: Any) -> int:
    """List targets as they are configured, or their files: 'deps(//a)', //a --output=files."""
    from pybuild.query import configured, formats, starlark_format

    parsed = syntax.parse(_question(flags), syntax.CONFIGURED_FUNCTIONS)
    text, file = flags["starlark_expr"], flags["starlark_file"]
    if text and file:
        raise click.UsageError("give --starlark:expr or --starlark:file, not both")
    if (text or file) and output != "starlark":
        invocation.terminal.warning("--starlark:expr and --starlark:file act only with --output=starlark")
    with invocation.session(flags) as session:
        graph = _analyzed(invocation, session, flags, parsed)
        nodes = configured.ConfiguredEvaluator(graph).answer(parsed)
        lines: Iterable[str]
        if output == "files":
            lines = graph.files(nodes, options.request(flags, (), invocation.folder).output_groups)
        elif output == "starlark":
            source = file.read_bytes() if file else os.fsencode(text or "target.label")
            name = str(file.absolute()) if file else starlark_format.EXPRESSION_FLAG
            form = starlark_format.StarlarkFormat(session.analyzer, graph, source, name)
            lines = form.lines(nodes, invocation.terminal.error)
        else:
            lines = formats.FORMATS[output](graph, nodes)
        lines = list(lines)
    _answer(invocation, flags, graph.declared, lines)
    return ExitCode.BUILD_FAILED if graph.declared.errors else ExitCode.SUCCESS


@click.command(cls=Command, inherits=("build",))
@_output_flag("text", "json", "jsonproto")
@options.switch("include_artifacts", default=True, help="Show inputs and outputs.")
@options.switch("include_commandline", default=True, help="Show commands.")
@options.switch("include_aspects", default=True, help="Show the actions of aspects.")
@click.option(
    "--include_param_files/--noinclude_param_files",
    default=None,
    help="Show parameter files. By default, jsonproto alone does not.",
)
@click.option(
    "--include_file_write_contents/--noinclude_file_write_contents",
    default=None,
    help="Show the text that an action writes. By default, jsonproto alone does not.",
)
@_universe_flag
@_question_flags
@options.build_flags
@click.pass_obj
def aquery(invocation: Invocation, /, output: str, **flags: Any) -> int:
    """Show the actions of targets, with commands and inputs: //a, 'mnemonic(CppLink, deps(//a))'."""
    from pybuild.query import action_graph, actions

    question = actions.ActionQuery(_question(flags))
    given = (flags[f"include_{part}"] for part in actions.Included._fields)
    included = actions.Included(*(output != "jsonproto" if value is None else value for value in given))
    with invocation.session(flags) as session:
        graph = _analyzed(invocation, session, flags, question.targets)
        found = question.answer(session.analyzer, graph, flags["include_aspects"])
        name, expander = graph.declared.name, actions.expander(session.interpreter.call)
        if output == "jsonproto":
            container = action_graph.ActionGraph(name, expander, included)
            for owned in found:
                container.add(owned)
            lines = list(container.lines())
        else:
            entries = [
                actions.describe(action, name(rule.label), expander, included) for action, rule, *_ in found
            ]
            if output == "json":
                lines = [json.dumps(entries, indent=2)]
            else:
                lines = [line for entry in entries for line in actions.as_text(entry)]
    _answer(invocation, flags, graph.declared, lines)
    return ExitCode.BUILD_FAILED if graph.declared.errors else ExitCode.SUCCESS


def _question(flags: Flags) -> str:
    file: Path | None = flags["query_file"]
    if bool(file) == bool(flags["expression"]):
        raise click.UsageError("give either an expression or --query_file")
    return os.fsdecode(file.read_bytes()) if file else " ".join(flags["expression"])


def _declared(invocation: Invocation, session: "Session", flags: Flags) -> TargetGraph:
    following = Following(flags["implicit_deps"], flags["tool_deps"], flags.get("nodep_deps", True))
    return TargetGraph(
        session.analyzer, invocation.folder, following, flags["keep_going"], flags["consistent_labels"]
    )


def _analyzed(
    invocation: Invocation, session: "Session", flags: Flags, expression: syntax.Expression
) -> "ConfiguredGraph":
    from pybuild.query.configured import ConfiguredGraph

    patterns = options.comma_list(*flags["universe_scope"]) or syntax.patterns(expression)
    request = options.request(flags, (), invocation.folder)
    # With no pattern, this checks the flags.
    session.analyze(request)
    _, configurations = session.engine.get(session.requests.configurations, request)
    graph = ConfiguredGraph(session.analyzer, _declared(invocation, session, flags))
    roots = graph.analyze(request._replace(patterns=tuple(patterns)), configurations)
    if request.aspects:
        buildable = {
            (root.alias or root).label.starlark_str(): None for root in roots if not root.incompatible
        }
        analysis = session.analyze(request._replace(patterns=tuple(buildable)))
        for error in analysis.errors:
            graph.declared.fail(error)
        graph.add_aspects([goal.target for goal in analysis.goals])
    return graph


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


def _answer(invocation: Invocation, flags: Flags, targets: TargetGraph, lines: list[str]) -> None:
    for error in targets.errors.values():
        invocation.terminal.error(error)
    text = "".join(line + "\n" for line in lines)
    if flags["output_file"]:
        Path(options.absolute(flags["output_file"])).write_bytes(to_bytes(text))
    else:
        click.echo(to_bytes(text) if STRAY_BYTE.search(text) else text, nl=False)
    if not lines:
        invocation.terminal.labelled("INFO", "green", "Empty results")
