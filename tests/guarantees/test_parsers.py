"""No text crashes or hangs a parser, and desugaring never changes what plain Starlark means.

PYBUILD_FUZZ=20000 is the long mode.
"""

import contextlib
import os
import random
import re
from concurrent.futures import ThreadPoolExecutor

import starlark_go
from hypothesis import given, settings
from hypothesis import strategies as st

from pybuild.api.label import LabelParser
from pybuild.errors import UserError
from pybuild.loading.patterns import parse_pattern
from pybuild.starlark.interpreter import Interpreter
from pybuild.starlark.source import Source

EXAMPLES = int(os.environ.get("PYBUILD_FUZZ", 600))
fuzz = settings(derandomize=True, database=None, deadline=None, max_examples=EXAMPLES)

# By type, so that most programs run to their end. A capital letter stands for an expression of that
# type, and ~ for a place where blanks, a comment or a line break may go.
EXPRESSIONS = {
    "I": [
        '1', '7', 'n', '(I~+~I)', 'I + I', 'I * I', '-I', 'I % 3', 'I | I', 'len(L)', '(L + [0])[~0~]',
        'D.get(S, I)', 'S.count(S)', '(I if B else I)', 'max([I, I])', 't[I % 2]', '{(1, 2): I}[1, 2]',
        '(lambda x: x + n)(I)', 'note(I)', '(L~.~index(n) if n in L else 0)', 'note(*[I])',
        "note(**{'x': I})",
    ],
    "S": [
        '"a"', "'é.%'", 's', '"""x.y\n+ z"""', 'r"\\.[#"', '"load(a.b)"', 'S + S', '("%s-%r"~%~(A, A))',
        '"%d%%" % (I)', 'str(A)', 'repr(A)', '"{}{x!r}".format(A, x = A)', '(S).upper().lower()',
        '(S)[:1]', '(S).join([S, S])', 'type(A)', '(S) * 2', '\'b"\'',
    ],
    "L": [
        '[]', 'l', '[~I,~I~]', 'L + L', '[x + I for x in (L) if B]', 'sorted(L, key = lambda x: -x)',
        '(D).values()', '(L)[1:]', 'list(t)', '[i for i, _ in enumerate(L)]',
        "[len(p) for p in (S).split('.')]",
    ],
    "D": [
        '{}', 'd', '{S: I}', '(D~|~D)', 'dict(D, k = I)', '{str(x): x for x in (L)}',
    ],
    "B": [
        'True', 'not(B)', '(I~in~L)', '((S) not ~ in(D))', '(S in S)', '(I < I)', '(B and B)', '(A == A)',
        "hasattr(A, 'pop')",
    ],
    "A": [
        'I', 'S', 'L', 'D', 'B', 'None', '(A, A)', '(A, A, A, A)', '(A + A)', '(A)[A]', '(A).keys',
        '(A % A)',
    ],
}  # fmt: skip
STATEMENTS = [
    'n += I', 'n |= I', 'n %= 5', 's += S', 'l += L', 'l += I, I', 'd |= D', "d['k'] += I",
    "d[note('k')] += note(I)", 'l[0] = I', 'l.append(I); l.extend(L)', 'n, s = I, S', '[n, s] = [I, S]',
    'log.append(A)', 's %= ()', 'if B: n = I', 'for x in list(L): n += x', 'n = I + \\\n  I',
    'm = l; m += [1]',
]  # fmt: skip
GAPS = ["", "", " ", "\n", " # a.b + (c\n  "]
FRAME = """\
def main():
    log = []
    def note(x):
        log.append(x)
        return x
    n, s, l, d, t = 3, "s", [3, 4], {"k": 1}, (5, 6)
%s
    return n, s, l, d, log
print(main())
"""


def fill(template, chance, depth):
    out = []
    for position, character in enumerate(template):
        beside = template[max(position - 1, 0) : position] + template[position + 1 : position + 2]
        if character == "~":
            out.append(
                chance.choice(GAPS) + " " * (template[position + 1] in "in" or template[position - 1] == "n")
            )
        elif character in EXPRESSIONS and not any(other.isalpha() for other in beside):
            options = EXPRESSIONS[character]
            out.append(fill(chance.choice(options if depth else options[:2]), chance, max(depth - 1, 0)))
        else:
            out.append(character)
    return "".join(out)


def program(number):
    chance = random.Random(number)
    return FRAME % "\n".join(
        "    " + fill(chance.choice(STATEMENTS), chance, 3) for _ in range(chance.randint(1, 4))
    )


def run_plain(text):
    printed = []
    with contextlib.suppress(starlark_go.StarlarkError):
        starlark_go.Starlark().exec(text, print=printed.append)
    return printed


def off_the_main_thread(function):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


def test_desugaring_keeps_the_meaning_of_plain_starlark():
    def compare():
        printed, completed = [], 0
        interpreter = Interpreter(lambda _, text: printed.append(text))
        for number in range(EXAMPLES):
            # A string cut inside a character cannot be printed by either.
            text = program(number).replace("print(main())", "print(repr(main()))")
            printed.clear()
            with contextlib.suppress(UserError):
                interpreter.run_module(Source(text.encode(), "fuzz.bzl", False), {})
            # As in Bazel, `repr` keeps such a byte, where starlark-go escapes it.
            assert printed == [re.sub(r"\\x[89a-f].", "\ufffd", line) for line in run_plain(text)], text
            completed += bool(printed)
        return completed

    assert off_the_main_thread(compare) > EXAMPLES / 2


def test_a_mangled_program_runs_or_is_refused():
    pieces = [
        "(",
        ")",
        "[",
        "]",
        '"',
        "'''",
        "\\",
        ".",
        ",",
        "\n",
        "\t",
        "\f",
        " in ",
        "+=",
        "é",
        "\0",
        "load(",
        "*",
        ":",
        "lambda ",
        "@",
        "1e",
    ]

    def mangle():
        interpreter, refused = Interpreter(lambda *_: None), 0
        for number in range(EXAMPLES):
            chance = random.Random(number)
            text = 'load(":a.bzl", "a", b = "c")\n' + program(number)
            for _ in range(chance.randint(1, 3)):
                at = chance.randrange(len(text))
                text = text[:at] + chance.choice(pieces) + text[at + chance.randint(0, 3) :]
            try:
                interpreter.run_module(Source(text.encode(), "fuzz.bzl", False), {"a": 1, "b": 2})
            except UserError as error:
                assert error.location.file == "fuzz.bzl", text
                assert "_pb_" not in str(error), text
                refused += 1
        return refused

    assert off_the_main_thread(mangle) > EXAMPLES / 2


names = st.lists(st.sampled_from([*"@/:.-*a é\n+~", "//", "...", "all", "@@"]), max_size=8).map("".join)


@fuzz
@given(names | st.text())
def test_a_label_is_refused_or_survives_printing(text):
    parser = LabelParser("", "here")
    try:
        label = parser.parse(text)
    except UserError:
        return
    assert parser.parse(label.starlark_str()) is label
    assert ".." not in f"{label.package}/{label.name}".split("/")


@fuzz
@given(names | st.text())
def test_a_pattern_is_refused_or_stays_inside_its_repository(text):
    with contextlib.suppress(UserError):
        package = parse_pattern(text, LabelParser("", "here")).package
        assert ".." not in package.split("/")
        assert not package.startswith("/")
