"""A compiled file has the values that it has in starlark-go, and the same errors at the same places."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from starlark.programs import FORMS, FRAME, PARTS

from pybuild.api.environment import bzl_environment
from pybuild.api.label import Label, LabelParser
from pybuild.errors import UserError
from pybuild.loading.compiled_files import is_compiled
from pybuild.repositories.catalog import RULES_DIR
from pybuild.starlark.evaluation import Evaluation
from pybuild.starlark.interpreter import Interpreter
from pybuild.starlark.source import Source

MORE_PARTS = PARTS | {
    "S": [*PARTS["S"], '"é"', '"aé ßx"', '"a\\037"', '"%s%%"', '"{}{x}"'],
    "A": [*(part for part in PARTS["A"] if part not in ("$E", "range(3)")), "FROZEN", "Label('//a:b')"],
    "C": [*(part for part in PARTS["C"] if part not in ("$E", "range($I, 4)")), "FROZEN", "TABLE"],
    "L": [*PARTS["L"], "FROZEN", "[True, 0]", "[($H, $A)]"],
    "D": [*PARTS["D"], "TABLE"],
    "N": ["1", "2", "-1", "-3", "None"],
    "R": ["$H", "$L", "$D", "$T", "depset([1])", "Label('//a:b')"],
    "M": ["+", "-", "*", "|", "%", "//", "&"],
}
# Sets are not compiled, starlark-go has no place for an error in a slice, and a stray byte cannot be shown.
LEFT_OUT = re.compile(r"\$E|\bset\(|\[\$I:|\[::|elems")
STATEMENTS = [
    "return len($S[$N:$N]), $L[$N:], $U[::$N]",
    "x = $A; x $M= $A; return x",
    "x = $L; y = x; x += $C; return y",
    "x = $D; y = x; x |= $C; return y",
    "x = $C; x[$H] = $A; return x",
    "x = $C; x[$H] += $A; return x",
    "a, b = $C; return b, a",
    "a, (b, c) = $A, $C; return c",
    "x = []\n    for a in $C: x.append(a)\n    return x",
    "for a, b in [$C]: return b",
    "for a in range($A): return a",
    "return {$H: 1, $H: 2}",
    "return {a: b for a, b in $L}",
    "return [b for a in $L for b in a]",
    "return $A $M $A",
    "return $A != $A, $A not in $C, $A >= $A",
    "x = $A; return type(x) == 'string', type(x) != 'string'",
    "return $S % $A",
    "return '%s %d %r' % ($A, $A, $A)",
    "return $S.format($A, x = $A)",
    "return [c if c.isalnum() else '_' for c in $S.elems()], ''.join($S.elems()), len($S)",
    "return hash($S[::-1]), hash($S[1:]), hash('\U0001f600')",
    "return $S[:1] + $S[-1:] == $S",
    "return twice(**$D)",
    "return twice(x = 1, **{'x': $A})",
    "return twice(*$C)",
    "return after($A, y = 1)",
    "return after($A, $A)",
    "return Info(**$D)",
    "return Info($A)",
    "return dict($C, a = $A)",
    "return sorted($C, key = lambda x: $A)",
    "return sorted($L, key = len)",
    "return min($H, $A)",
    "return $R.nothing($A)",
    "return $R.append($A)",
    "return type(getattr($A, 'append'))",
    "f = $C.pop; return f()",
    "return $D.setdefault($H, $A), $D.items(), $D.keys()",
    "return select({'a': $A}) + $A",
    "fail($A, $A, attr = $S)",
    "if $A: y = 1\n    return y",
]
STAND_INS = re.compile(r"\b(object|tuple)\b|too \w+ values to unpack|cannot be unpacked")


def programs(each):
    def fill(text):
        return re.sub(r"\$([A-Z])", lambda match: fill(chance.choice(MORE_PARTS[match[1]])), text)

    bodies = [f"return {form}" for form in FORMS if not LEFT_OUT.search(form)] + STATEMENTS
    frame = 'FROZEN = ["b", "a"]\nTABLE = {"a": [1]}\n' + FRAME.replace("return %s", "%s")
    for body in bodies:
        chance = random.Random(body)
        yield from dict.fromkeys(frame % fill(body) for _ in range(each))


class Files:
    """Runs files in one interpreter. Those whose names start with "built_in" are compiled, or are not."""

    def __init__(self, compiles):
        self.printed = []
        self.interpreter = Interpreter(lambda place, text: self.printed.append(f"{place}: {text}"))
        self.environment = bzl_environment(Label("", "", "a.bzl"), LabelParser("", ""))
        self.compiles = compiles

    def run(self, **files):
        """What they print, and then the error. Each file sees the globals of those before it."""
        self.printed.clear()
        environment, modules = dict(self.environment), []
        try:
            for name, text in files.items():
                compiled = self.compiles and name.startswith("built_in")
                source = Source(text.encode(), f"{name}.bzl", declarative=False, compiled=compiled)
                assert bool(source.code) == compiled, text
                modules.append(self.interpreter.run_module(source, environment))
                environment |= {symbol: modules[-1].symbol(symbol) for symbol in source.defined}
        except UserError as error:
            return [*self.printed, str(error), *error.context]
        return list(self.printed)


def are_alike(compiled, interpreted):
    """Only the words may differ, and only where starlark-go names a struct or a depset by its stand-in."""
    if compiled == interpreted:
        return True
    (place, _), (other_place, words) = compiled[0].split(": ", 1), interpreted[0].split(": ", 1)
    return (place, compiled[1:]) == (other_place, interpreted[1:]) and STAND_INS.search(words)


def differences(texts):
    compiled, interpreted = Files(True), Files(False)
    outcomes = ((text, compiled.run(built_in=text), interpreted.run(built_in=text)) for text in texts)
    return [outcome for outcome in outcomes if not are_alike(*outcome[1:])]


def test_generated_programs():
    with ThreadPoolExecutor(1) as thread:
        assert not thread.submit(differences, programs(8)).result()


BUILT_IN = """
Info = provider(fields = ["a", "b"])
def _fields(a):
    return {"a": a, "b": lambda: a}
Made, _raw = provider(init = _fields)
FLAGS = ["-a"]
SETTINGS = struct(flags = ["-b"])
def make(a, b = None):
    return Info(a = a, b = b)
def same(x):
    return x
def apply(f, x):
    return f(x)
def refuse(x):
    return [fail("no", x) for _ in [0]]
def noisy(text):
    print("before")
    made = depset([text])
    # Only starlark-go knows `title`.
    print(text.title(), made)
    return make(text)
def change_while_looping(items):
    for item in items:
        items.pop()
"""
USERS = """
def twice(x):
    return x * 2
def broken(x):
    return refuse(x)
def change(items):
    items.append(1)
"""


@pytest.mark.parametrize(
    ("use", "outcome"),
    [
        (
            "print(make(1), type(make(1)), dir(make(1)), make([1]).a)",
            'struct(a = 1, b = None) struct ["a", "b"] [1]',
        ),
        ("print(make(1) == make(1), make(1) == make(True), make(1) in [make(1)])", "True False True"),
        ("print(Info(a = 1, b = None) in {make(1): 0}, len(depset([make(1), make(1)]).to_list()))", "True 1"),
        ("print(Info(a = [1], b = None) == make([1]), make([2]) != Info(a = [1], b = None))", "True True"),
        ("x = Info(a = []); x.a.append(1); print(x.a, same(x).a)", "[1] [1]"),
        ("print(same(struct(a = {'b': (1,)})) == struct(a = {'b': (1,)}), same([1]) + [2])", "True [1, 2]"),
        (
            "print(Made(3).b(), type(Made(3).b), make(1).to_json(), same(Info(a = 1)) + Info(b = 2))",
            "3 function",
        ),
        (
            "print(apply(twice, 2), same(twice)(3), make, [make(x).a for x in sorted([2, 1], key = same)])",
            "4 6",
        ),
        ("print(noisy('ab').a)", "ab"),
        ("change(FLAGS)", "cannot append to frozen list"),
        ("change(SETTINGS.flags)", "cannot append to frozen list"),
        ("apply(broken, 1)", "no 1"),
        ("make()", "function make missing 1 argument (a)"),
        ("make(1, c = 2)", 'function make got an unexpected keyword argument "c"'),
        ("make(1).c", "'Info' value has no field or method 'c'"),
        ("Info(c = 1)", "provider Info has no field 'c'"),
        ("[x for x in make(1)]", "'struct' value is not iterable"),
    ],
)
def test_a_users_file_cannot_tell_that_another_is_compiled(use, outcome):
    compiled, interpreted = (
        Files(each).run(built_in=BUILT_IN, own=USERS, user=use) for each in (True, False)
    )
    assert compiled == interpreted
    assert outcome in "\n".join(compiled)


def test_what_a_built_in_provider_hands_out_cannot_be_changed():
    outcome = Files(True).run(built_in=BUILT_IN, user="make([1]).a.append(2)")
    assert outcome == ["user.bzl:1:19: append: cannot append to frozen list"]


@pytest.mark.parametrize("use", ["make([i]).a", "noisy(str(i))"])
def test_a_loop_of_calls_does_not_start_its_file_again_for_each(monkeypatch, use):
    starts, start = [], Evaluation.start
    monkeypatch.setattr(Evaluation, "start", lambda self: starts.append(self.source) or start(self))
    assert (
        Files(True)
        .run(built_in=BUILT_IN, user=f"print(len([{use} for i in range(300)]))")[-1]
        .endswith(" 300")
    )
    assert len([source for source in starts if source and source.filename == "user.bzl"]) < 20


def test_nothing_happens_twice_when_a_users_function_is_called_back():
    built_in = "def around(f):\n  print('before')\n  print(f(2))"
    said = Files(True).run(built_in=BUILT_IN + built_in, own=USERS, user="print('first')\naround(twice)")
    assert [line.partition(": ")[2] for line in said] == ["first", "before", "4"]


def test_a_loop_cannot_change_its_list():
    for compiles in (True, False):
        assert (
            "during iteration" in Files(compiles).run(built_in=BUILT_IN + "change_while_looping([1, 2])")[0]
        )


def test_the_limit_on_time(monkeypatch):
    monkeypatch.setenv("PYBUILD_STARLARK_TIMEOUT", "0.1")
    endless = "def f():\n  for i in range(1 << 30):\n    for j in range(1 << 30):\n      pass\n"
    for files in ({"built_in": endless + "f()"}, {"built_in": endless, "user": "f()"}):
        for compiles in (True, False):
            error, *stack = Files(compiles).run(**files)
            assert re.fullmatch(r"built_in.bzl:\d:\d+: evaluation took more than 0.1 seconds", error)
            assert len(stack) == 1 and stack[0].startswith("in f, called at ")


def test_what_is_not_compiled_is_left_to_starlark_go():
    for text in ("def f(x):\n  return x and f(0)\nf(1)", "x = set([1])"):
        assert Source(text.encode(), "a.bzl", declarative=False, compiled=True).code is None


def test_every_built_in_file_is_compiled():
    files = [file for file in Path(RULES_DIR).rglob("*.bzl") if is_compiled(str(file))]
    assert len(files) > 100
    assert [
        file for file in files if not Source(file.read_bytes(), str(file), False, compiled=True).code
    ] == []
