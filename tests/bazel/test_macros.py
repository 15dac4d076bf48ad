"""Symbolic macros, subrules, rules that extend others, and analysis tests with closures."""

import pytest

MACROS = """
def _inner(name, visibility, srcs, **common):
    print(name, visibility, srcs, common["tags"], common["testonly"])
    native.filegroup(name = name + "_own", srcs = srcs)
    native.filegroup(name = name, srcs = [name + "_own"], visibility = visibility, **common)

inner = macro(_inner, attrs = {"srcs": attr.label_list()}, inherit_attrs = "common")

def _outer(name, visibility, srcs, count, _tool):
    print(count, _tool)
    inner(name = name, srcs = srcs, visibility = visibility, tags = ["t"])

outer = macro(_outer, attrs = {
    "srcs": attr.label_list(),
    "count": attr.int(default = 2, configurable = False),
    "_tool": attr.label(default = ":tool", configurable = False),
})

def _last(name, visibility):
    print(native.existing_rules().keys())
    native.filegroup(name = name, srcs = ["private"])

last = macro(_last, finalizer = True)

def _runs(name, visibility, code):
    {
        "glob": lambda: native.glob(["*"]),
        "rules": lambda: native.existing_rules(),
        "name": lambda: native.filegroup(name = "other"),
        "again": lambda: runs(name = name + "_x", code = code),
        "secret": lambda: native.filegroup(name = name, srcs = ["private"]),
        "finalizer": lambda: last(name = name),
        "return": lambda: None,
    }[code]()
    return 1 if code == "return" else None

runs = macro(_runs, attrs = {"code": attr.string(mandatory = True, configurable = False)})
"""
HEAD = 'load("//lib:m.bzl", "last", "outer", "runs")\nfilegroup(name = "private")\n'


def with_macros(workspace, build):
    return workspace.write({"lib/BUILD": "", "lib/m.bzl": MACROS, "BUILD": HEAD + build})


def test_a_macro_gets_typed_attributes_and_its_callers_visibility(workspace):
    build = (
        'last(name = "z")\nouter(name = "a", srcs = [":private"])\nfilegroup(name = "user", srcs = [":a"])'
    )
    assert with_macros(workspace, build).build().printed == [
        "2 //lib:tool",
        'a [Label("//:__pkg__"), Label("//lib:__pkg__")] '
        'select({Label("//conditions:default"): [Label("//:private")]}) ["t"] None',
        '["private", "a_own", "a", "user"]',
    ]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        ('outer(name = "a")\nfilegroup(name = "b", srcs = [":a_own"])', "//:a_own is not visible"),
        ('runs(name = "a", code = "secret")', "//:private is not visible"),
        ('outer(name = "a", src = [])', "did you mean 'srcs'"),
        ('outer(name = "a", count = "x")', "want an int"),
        ('outer(name = "a", count = select({"//conditions:default": 1}))', "cannot be a select"),
        ('outer(name = "a", _tool = ":x")', "has no attribute '_tool'"),
        ('runs(name = "a")', "needs the attribute 'code'"),
        ('runs(name = "a", code = "glob")', "glob() cannot be called from a symbolic macro"),
        ('runs(name = "a", code = "rules")', "existing_rules() cannot be called"),
        ('runs(name = "a", code = "name")', "the macro 'a' cannot declare 'other'"),
        ('runs(name = "a", code = "again")', "called recursively"),
        ('runs(name = "a", code = "finalizer")', "a finalizer cannot be called"),
        ('runs(name = "a", code = "return")', "must return None"),
    ],
)
def test_what_a_macro_may_not_do(workspace, build, message):
    error = with_macros(workspace, build).fails()
    assert message in error and "BUILD:" in error


SUBRULES = """
def _copy(ctx, text, *, _source):
    out = ctx.actions.declare_file(ctx.label.name + ".txt")
    command = "(cat %s; echo %s) > %s" % (_source.path, text.word, out.path)
    ctx.actions.run_shell(outputs = [out], inputs = [_source], command = command)
    return out

copy = subrule(_copy, attrs = {"_source": attr.label(default = ":head.txt", allow_single_file = True)})

def _twice(ctx, word):
    return copy(struct(word = word * 2))

twice = subrule(_twice, subrules = [copy])
"""


def test_a_subrule_brings_its_own_private_inputs(workspace):
    rules = """
        load("//lib:s.bzl", "copy", "twice")
        def _good(ctx):
            print([name for name in dir(ctx.attr) if "source" in name])
            return DefaultInfo(files = depset([twice("ab")]))
        good = rule(_good, subrules = [twice])
        def _bad(ctx):
            copy(None)
        bad = rule(_bad, subrules = [twice])
    """
    files = {"lib/BUILD": 'exports_files(["head.txt"], ["//visibility:private"])', "lib/head.txt": "head\n"}
    build = 'load(":r.bzl", "bad", "good")\ngood(name = "good")\nbad(name = "bad")'
    workspace.write(files | {"lib/s.bzl": SUBRULES, "r.bzl": rules, "BUILD": build})
    assert workspace.build(":good").printed == ["[]"]
    assert workspace.read("good.txt") == "head\nabab\n"
    assert "bad must name the subrule copy" in workspace.fails(":bad")


FAMILY = """
Info = provider()

def _base(ctx):
    return Info(words = [ctx.attr.word, ctx.attr.dep.label.name])
base = rule(
    _base,
    attrs = {"word": attr.string(), "dep": attr.label(default = ":one")},
    initializer = lambda name, word = "", dep = None: {"word": word + "!"},
    provides = [Info],
)

def _middle(ctx):
    return Info(words = ctx.super()[0].words + [ctx.attr.more])
middle = rule(
    _middle,
    parent = base,
    attrs = {"more": attr.string(), "dep": attr.label(default = ":two")},
    initializer = lambda name, more = "", dep = None: {"more": more.upper()},
)

def _child(ctx):
    providers = ctx.super()
    print(providers[0].words)
    return providers
child = rule(_child, parent = middle)
"""


def test_a_rule_extends_another(workspace):
    build = """
        load(":r.bzl", "child")
        filegroup(name = "one")
        filegroup(name = "two")
        child(name = "c", word = "w", more = "m")
    """
    assert workspace.write({"r.bzl": FAMILY, "BUILD": build}).build().printed == ['["w!", "two", "M"]']
    for definition, message in {
        'rule(_child, parent = base, attrs = {"word": attr.string()})': "the parent has the attribute 'word'",
        "rule(_child, parent = rule(_base, extendable = False))": "cannot be extended",
    }.items():
        assert message in workspace.write({"r.bzl": f"{FAMILY}x = {definition}"}).fails()


def test_an_analysis_test_may_be_a_closure(workspace):
    tests = """
        def check(name, wanted):
            print("declaring", name)
            def implementation(ctx):
                found = [file.basename for file in ctx.files.target]
                return [AnalysisTestResultInfo(success = found == wanted, message = "found %s" % found)]
            attrs = {"target": attr.label()}
            testing.analysis_test(name, implementation, attrs = attrs, attr_values = {"target": ":g"})
    """
    build = """
        load(":t.bzl", "check")
        filegroup(name = "g", srcs = ["t.bzl"])
        check("right_test", ["t.bzl"])
        check("wrong_test", [])
    """
    workspace.write({"t.bzl": tests, "BUILD": build})
    assert workspace.test(":right_test").printed == ["declaring right_test", "declaring wrong_test"]
    result = workspace.test(":wrong_test", "--test_output=errors", code=3)
    assert 'found ["t.bzl"]' in result.out + result.err


def test_an_aspect_leaves_alone_a_target_that_was_allowed_to_fail(workspace):
    rules = """
        broken = rule(lambda ctx: fail("on purpose"), attrs = {"src": attr.label(allow_files = True)})
        _look = aspect(lambda target, ctx: print("looked at", ctx.rule.attr.name))
        _OPTION = "//command_line_option:allow_analysis_failures"
        _allow = analysis_test_transition(settings = {_OPTION: "True"})

        def _check(ctx):
            print(ctx.attr.target[0][AnalysisFailureInfo].causes.to_list()[0].message)
            return [AnalysisTestResultInfo(success = True, message = "")]

        fails_test = rule(
            _check, attrs = {"target": attr.label(cfg = _allow, aspects = [_look])}, analysis_test = True
        )
    """
    build = """
        load(":r.bzl", "broken", "fails_test")
        broken(name = "b", src = "absent")
        fails_test(name = "t", target = ":b")
    """
    assert workspace.write({"r.bzl": rules, "BUILD": build}).test(":t").printed == ["on purpose"]


def test_native_has_every_rule_by_a_computed_name(workspace):
    macro = """
        def m():
            print([hasattr(native, name) for name in ("sh_test", "alias", "nothing")])
            getattr(native, "file" + "group")(name = "x", aspect_hints = [":BUILD"])
    """
    workspace.write({"m.bzl": macro, "BUILD": 'load(":m.bzl", "m")\nm()'})
    assert workspace.build(":x").printed == ["[True, True, False]"]
