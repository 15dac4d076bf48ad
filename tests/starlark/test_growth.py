"""Work that was once quadratic or exponential. It is counted, not timed; benchmarks/scaling.py times it."""

import sys
import threading

import pytest

RULES = """
Info = provider()

def _diamond(ctx):
    return [Info(deps = tuple([dep[Info] for dep in ctx.attr.deps]))]
diamond = rule(_diamond, attrs = {"deps": attr.label_list()})

def _indexed(ctx):
    for i, name in enumerate(ctx.attr.names):
        ctx.actions.write(ctx.outputs.outs[i], ctx.attr.names[i] + ctx.files.src[i].path)
ATTRS = {"names": attr.string_list(), "outs": attr.output_list(), "src": attr.label()}
indexed = rule(_indexed, attrs = ATTRS)

def once(name):
    if name not in native.existing_rules():
        native.filegroup(name = name)

def nested(depth):
    value = struct()
    for _ in range(depth):
        value = struct(a = value, b = value)
    return len(depset([value, struct(c = value)]).to_list())
"""
SHAPES = {
    "indexing": """
        filegroup(name = "g", srcs = FILES)
        indexed(name = "i", names = NAMES, outs = NAMES, src = ":g")
    """,
    "existing_rules": "[once(name) for name in NAMES]",
    "glob": 'filegroup(name = "g", srcs = glob(FILES, exclude = FILES[1:] + [f + "x*" for f in FILES]))',
    "location": """
        sh_test(name = "t", srcs = ["d/f0"], data = FILES, args = ["$(location %s)" % f for f in FILES],
                env = {f[2:]: "$(rootpath %s)" % f for f in FILES})
    """,
    "sh_library": """
        [sh_library(name = n, data = [FILES[i]], deps = NAMES[i - 1:i]) for i, n in enumerate(NAMES)]
    """,
    "files at the top": '[filegroup(name = n, srcs = [n + ".txt"]) for n in NAMES]',
    "missing files": '[filegroup(name = n, srcs = ["d/%s" % n]) for n in NAMES]',
}


def python_calls(workspace, shape, size):
    head = f'load(":r.bzl", "indexed", "once")\nNAMES = ["n%d" % i for i in range({size})]\n'
    lines = [line.strip() for line in SHAPES[shape].splitlines()]
    workspace.write({f"d/f{i}": "" for i in range(size)} | {"r.bzl": RULES})
    workspace.write({f"n{i}.txt": "" for i in range(size)})
    workspace.write({"BUILD": head + 'FILES = ["d/f" + n[1:] for n in NAMES]\n' + "\n".join(lines)})
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    threading.setprofile(count)
    try:
        workspace.build("--nobuild", "-k", "//...", code=int(shape == "missing files"))
    finally:
        threading.setprofile(sys.getprofile())
    return calls


@pytest.mark.parametrize("shape", SHAPES)
def test_work_grows_linearly(workspace, shape):
    python_calls(workspace, shape, 2)
    small = python_calls(workspace, shape, 40)
    python_calls(workspace, shape, 2)
    assert python_calls(workspace, shape, 160) < 5.5 * small


def test_structs_that_share_their_parts_are_not_walked_as_trees(workspace):
    build = """
        load(":r.bzl", "diamond", "nested")
        print(nested(60))
        [diamond(name = s + str(i), deps = ["a%d" % (i - 1), "b%d" % (i - 1)] if i else [])
         for i in range(60) for s in ["a", "b"]]
    """
    workspace.write({"r.bzl": RULES, "BUILD": build})
    assert workspace.process("build", "//...", timeout=300).printed == ["2"]
