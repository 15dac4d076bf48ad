"""Generated expressions, and a way to ask a real Bazel for their values.

To rewrite bazel_answers.json, with conda-forge's Bazel 9 in PREFIX:

    python tests/starlark/programs.py PREFIX --registry=file://COPY_OF_THE_REGISTRY
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ANSWERS = Path(__file__).with_name("bazel_answers.json")
ERROR = "(an error)"
FRAME = """\
Info = provider(fields = ["a", "b"])
def after(x, f):
    return f(x), x
def twice(x):
    return x * 2
def value():
    return %s
print("=" + repr(value()))
"""
# A capital letter after "$" stands for any of its entries.
PARTS = {
    "I": ["0", "1", "2", "-1", "-3", "7", "(1 << 40)"],
    "F": ["0.5", "-2.0", "1e6", "1e15", "1e16", "1e17", "123456789.125", "1e-4", "1e-5", "0.1", "1e100"],
    "S": [
        '""', '"a"', '"a b"', '" a\\tB "', '"a,b,,c"', '"aXa"', '"12"', '","', '"a\\r\\nb\\rc\\n"',
        '"x\\"y\\\\"', '"Ab cD"', '"\\001"',
    ],
    "L": ["[]", "[1, 2]", "[3, 1, 2]", '["b", "a"]', "[[1], [0]]", "[$A]", "[$T, $T]"],
    "U": ["()", "(1,)", '("a", "b")', "(1, 2, 3, 4)", "($A, $I)"],
    "D": ["{}", '{"a": 1}', '{"b": [1], "a": None}', "{1: 2, 3: 4}", "{$H: $A}"],
    "T": [
        "struct()", "struct(a = 1)", "struct(a = 1, b = [2])", "Info(a = 1)", "struct(a = $A)",
        "struct(a = struct(a = struct(a = struct(a = struct(b = $I)))))",
    ],
    "P": [
        "depset()", "depset([1, 2, 1])", "depset([$H])", 'depset([(1,), (2,)], order = "$O")',
        'depset([struct(a = 1)], transitive = [depset([struct(a = 2), struct(a = 1)])], order = "$O")',
    ],
    "O": ["default", "preorder", "postorder", "topological"],
    "E": ["set()", "set([1, 2])", "set([2, 1, 3])", 'set(["a"])', "set([$H])"],
    "H": ["$I", "$S", "(1, 2)", "struct(a = 1)", "True", "None"],
    "C": ["$L", "$U", "$D", "$E", "range($I, 4)", "$T", "$P", "$S"],
    "A": ["$I", "$F", "$S", "$L", "$U", "$D", "$T", "$P", "$E", "None", "True", "range(3)"],
}  # fmt: skip
FORMS = [
    *(f"{name}($C)" for name in ("len", "list", "tuple", "sorted", "reversed", "enumerate", "dict", "set")),
    *(f"{name}($C)" for name in ("any", "all", "min", "max", "[len][0]", "[sorted][0]")),
    *(f"{name}($A)" for name in ("str", "bool", "type", "int", "float", "abs", "hash", "json.encode")),
    *(f"$A {operator} $A" for operator in ("+", "*", "==", "<", "in", "and", "or", "|")),
    *(f"$E {operator} $E" for operator in ("|", "&", "-", "^", "==", "<=")),
    *(f"$I {operator} $I" for operator in ("//", "%", "/", "<<", ">>", "&", "^")),
    *(f"$F {operator} $I" for operator in ("//", "%", "/", "*", "==")),
    *(f'"%{letter}" % ($A,)' for letter in "srdxoefg"),
    *(f"$S.{name}()" for name in ("capitalize", "title", "upper", "strip", "splitlines", "split", "elems")),
    "$S.isupper()", "$S.rpartition($S)", "$S.startswith($S, $I)",
    *(f"$S.{name}()" for name in ("isalnum", "isalpha", "isdigit", "islower", "isspace", "istitle")),
    *(f"$S.{name}($S)" for name in ("strip", "lstrip", "rstrip", "split", "rsplit", "partition")),
    *(f"$S.{name}($S)" for name in ("count", "find", "rfind", "index", "startswith", "removesuffix")),
    *(f"$S.{name}($S, $I)" for name in ("count", "find", "rfind", "split", "rsplit", "endswith")),
    *(f"after($E, lambda s: s.{name}($C))" for name in ("update", "union", "intersection", "issubset")),
    *(f"after($E, lambda s: s.{name}($C))" for name in ("difference_update", "symmetric_difference")),
    *(f"after($E, lambda s: s.{name}($H))" for name in ("add", "remove", "discard")),
    *(f"after($L, lambda l: l.{call})" for call in ("extend($C)", "pop($I)", "insert($I, 9)", "index($A)")),
    *(f"after($D, lambda d: d.{call})" for call in ("update($C)", "pop($H, 0)", "popitem()", "get($A)")),
    "after($E, lambda s: s.pop())", "$S.replace($S, $S, $I)", "$S.splitlines(True)", "$S.join($C)",
    '"{} {!r}".format($A, $A)', '"{x}{0}".format($A, x = $A)', '"%s" % $A', "$C[$I]", "$C[$I:$I]", "$C[::$I]",
    "not $A", "1 if $A else 0", "[x for x in $C]", "[x for x in [$A, $E] if x]", "[a for a, b in $L]",
    "[a for a, b, c, d in [$C]]", "zip($C, $C)", "$P.to_list()", "$T + $T", "$T == $T", "$T.a", "$A.a",
    "dir($T)", "hasattr($A, 'a')", "getattr($A, 'b', 0)", "{$A: 1}", "sorted($L, key = None)", "int($S, 16)",
    "max($L, key = twice)", "depset([$A, $A])", "depset(transitive = [$P, $P])", "json.decode($S)",
    "json.encode_indent($A)", "proto.encode_text($T)", "(lambda *a: a)(*$C)", "(lambda **k: k)(**$C)", "-$A",
]  # fmt: skip


def expressions(each):
    def fill(text):
        return re.sub(r"\$([A-Z])", lambda match: fill(chance.choice(PARTS[match[1]])), text)

    found = []
    for form in FORMS:
        chance = random.Random(form)
        found += [fill(form) for _ in range(each)]
    return list(dict.fromkeys(found))


def ask_bazel(prefix, texts):
    """One run, with a package for each expression."""
    with tempfile.TemporaryDirectory() as root:
        Path(root, "MODULE.bazel").touch()
        for number, text in enumerate(texts):
            Path(root, f"p{number}").mkdir()
            Path(root, f"p{number}/a.bzl").write_text(FRAME % text)
            Path(root, f"p{number}/BUILD").write_text('load(":a.bzl", "Info")')
        command = [f"{prefix}/bin/bazel-real", "--batch", f"--output_user_root={prefix}/share/bazel", "query"]
        flags = ["--keep_going", "--lockfile_mode=off", "--repository_disable_download", *sys.argv[2:]]
        environment = os.environ | {"JAVA_HOME": f"{prefix}/lib/jvm"}
        ran = subprocess.run([*command, *flags, "//..."], cwd=root, env=environment, capture_output=True)
    log = ran.stderr.decode()
    printed = dict(re.findall(r"^DEBUG: \S+/p(\d+)/a.bzl:\S+ =(.*)$", log, re.MULTILINE))
    assert printed, log
    return {text: printed.get(str(number), ERROR) for number, text in enumerate(texts)}


if __name__ == "__main__":
    ANSWERS.write_text(json.dumps(ask_bazel(sys.argv[1], expressions(12)), indent=0) + "\n")
