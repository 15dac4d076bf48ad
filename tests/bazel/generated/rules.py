"""Workspaces about what rules and aspects are given: command lines, and what an aspect reaches."""

from bazel.generated.case import Code

_VALUES = (
    '["a", "b", "a"]', "[]", '["x y", ""]', "[1, 2]", "ctx.files.srcs", "depset(ctx.files.srcs)",
    'depset(["c"], transitive = [depset(["d", "c"])], order = "preorder")', "[ctx.label]", '["it\'s", "-"]',
)  # fmt: skip
_FOR_EACH = ('format_each = "(%s)%%"', "uniquify = True", "omit_if_empty = False")
_MAPS = """
def twice(value):
    return [text(value), text(value) + "+"]
def unless_a(value):
    return None if value == "a" else text(value)
def text(value):
    return value.short_path if type(value) == "File" else str(value).lstrip("@")
"""


def _addition(case):
    name = case.some(['"--flag"'], 1)
    options = case.some([*_FOR_EACH, f"map_each = {case.pick('twice', 'unless_a')}"])
    if case.maybe(0.25):
        value = case.pick('"a b"', "3", "ctx.files.srcs[0]", "ctx.label", "True")
        return "add", [*name, value, *case.some(['format = "-f=%s"'], 1)]
    if case.maybe():
        options += case.some(['before_each = "-b"', 'terminate_with = "end"'], 2)
        return "add_all", [*name, case.pick(*_VALUES), *options]
    options += ['join_with = ","', *case.some(['format_joined = "[%s]"'], 1)]
    return "add_joined", [*name, case.pick(*_VALUES), *options]


def arguments(case):
    lines = ["args = ctx.actions.args()"]
    for _ in range(5):
        method, given = _addition(case)
        lines.append(f"args.{method}({', '.join(given)})")
    form = case.pick(None, "shell", "multiline", "flag_per_line")
    if form:
        lines += [f"args.set_param_file_format({form!r})", 'args.use_param_file("%s", use_always = True)']
    shown = 'tr "\\n" "|" <$1; shift; printf "%s;" "$@"' if form else 'printf "%s|" "$@"'
    command = f": {case.name}; echo '<'\"<$({shown})>\"'>'; touch "
    lines += [
        'out = ctx.actions.declare_file("out")',
        f"command = {command!r} + out.path",
        "ctx.actions.run_shell(command = command, arguments = [args], outputs = [out])",
        "return DefaultInfo(files = depset([out]))",
    ]
    body = "".join(f"    {line}\n" for line in lines)
    attrs = '{"srcs": attr.label_list(allow_files = True)}'
    case.files["says.bzl"] = f"{_MAPS}def _says(ctx):\n{body}says = rule(_says, attrs = {attrs})\n"
    case.homes["says"] = "//:says.bzl"
    case.rule("a", "says", "it", srcs=[case.file("a", name) for name in ("one.txt", "d/t w o.txt")])
    case.command = ["build"]


_ASPECTS = """
load(":probes.bzl", "say")
Marked, First, Second = provider(), provider(), provider()
def _node(ctx):
    for each in ctx.attr.watched:
        say(ctx.label.name, "sees", each.label.name, First in each, Second in each)
    return [Marked()] if ctx.attr.marks else []
def _visitor(name, gives):
    def visit(target, ctx):
        below = [each.label.name for each in getattr(ctx.rule.attr, "deps", []) if gives in each]
        say(name, "visits", target.label.name, ctx.rule.kind, First in target, below)
        return [gives()]
    return visit
first = aspect(_visitor("first", First), {first})
second = aspect(_visitor("second", Second), {second})
_ATTRS = {{name: attr.label_list(allow_files = True) for name in ("deps", "data")}} | {{
    "marks": attr.bool(),
    "watched": attr.label_list(aspects = {watchers}),
}}
node = rule(_node, attrs = _ATTRS)
marked_node = rule(_node, attrs = _ATTRS, provides = [Marked])
"""


def aspects(case):
    def definition(*more):
        edges = f"attr_aspects = {case.pick([], ['deps'], ['deps'], ['deps', 'watched', 'srcs'], ['*'])}"
        return ", ".join([edges, *case.some(["required_providers = [Marked]", *more], 2)])

    case.files["aspects.bzl"] = _ASPECTS.format(
        first=definition("provides = [First]"),
        second=definition("requires = [first]", "required_aspect_providers = [First]"),
        watchers=Code(case.pick("[]", "[first]", "[second]", "[first, second]")),
    )
    case.homes |= dict.fromkeys(("node", "marked_node"), "//:aspects.bzl")
    nodes, files = [], [case.file("", "source.txt")]
    for number in range(6):
        kind = (
            case.pick("node", "node", "marked_node", "marked_node", "alias", "filegroup") if nodes else "node"
        )
        attributes = {"deps": case.some(nodes, 2), "data": case.some(nodes + files, 1)}
        attributes |= {"watched": case.some(nodes, 1), "marks": kind == "marked_node" or case.maybe()}
        attributes = {"alias": {"actual": nodes[-1:] and nodes[-1]}, "filegroup": {"srcs": nodes[-2:]}}.get(
            kind, attributes
        )
        needs = ["@platforms//os:windows"] if case.maybe(0.04) else None
        nodes.append(case.rule("", kind, f"t{number}", target_compatible_with=needs, **attributes))
    case.patterns = case.pick(["//..."], nodes[-1:], nodes[-2:])
    case.command += [f"--aspects=//:aspects.bzl%{name}" for name in ("first", "second") if case.maybe()]
