"""The reader of Ninja's format agrees with Ninja on generated files, and refuses damaged ones cleanly."""

import contextlib
import importlib.util
import json
import subprocess
import sys

import pytest
from harness import CHECKOUT
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from programs import program

_SPEC = importlib.util.spec_from_file_location("ninja_file", CHECKOUT / "rules/cmake/tool/ninja_file.py")
ninja_file = sys.modules["ninja_file"] = importlib.util.module_from_spec(_SPEC)
_SPEC.loader.exec_module(ninja_file)

SEEDED = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
NAMES = st.sampled_from(["a", "b", "a-b", "a.b", "command"])
ESCAPES = ["$$", "$ ", "$:", "$\n   ", "$a", "${b}", "${a.b}", "$a-b", "$a.b"]
PLAIN = ["x", "é", "'", '"', "#", "=", "\\", "/", "./", "../", "//"]


def joined(pieces, least=0):
    return st.lists(st.sampled_from(pieces), min_size=least, max_size=4).map("".join)


VALUES = joined([*ESCAPES, *PLAIN, " ", ":", "|"])
COMMANDS = joined([*ESCAPES, *PLAIN, " ", "$in", "$out", "$in_newline", "${out}"])
PATHS = st.lists(joined(ESCAPES + PLAIN).map("p{}".format), max_size=3).map(" ".join)


@st.composite
def statements(draw, prefix):
    lines = [f"rule {prefix}\n  command = c{draw(COMMANDS)}\n"]
    for number in range(draw(st.integers(1, 5))):
        if draw(st.booleans()):
            lines.append(draw(NAMES) + draw(st.sampled_from(["=", " = ", " $\n = "])) + draw(VALUES) + "\n")
        lines.append(draw(st.sampled_from(["", "\n", "# a comment $\n", "  \n"])))
        inputs = draw(PATHS) + "".join(
            f" {mark} {draw(PATHS)}" for mark in ("|", "||") if draw(st.booleans())
        )
        output = f"{prefix}{number}_{draw(joined([*ESCAPES[:4], 'x', chr(39)]))}"
        lines.append(
            f"build {output} | i{prefix}{number}: {draw(st.sampled_from([prefix, 'top']))} {inputs}\n"
        )
        for _ in range(draw(st.integers(0, 2))):
            lines.append(draw(st.sampled_from(["", "  # inside\n"])) + f"  {draw(NAMES)} = v{draw(VALUES)}\n")
    return "".join(lines)


def commands_read(folder):
    with contextlib.chdir(folder):
        return [edge.value("command") for edge in ninja_file.read("build.ninja").edges if edge.inputs]


@settings(SEEDED, max_examples=300)
@given(statements("top"), statements("inner"), st.sampled_from(["include", "subninja"]), st.booleans())
def test_it_gives_the_commands_that_ninja_would_run(tmp_path, top, inner, keyword, crlf):
    for name, text in ("build.ninja", f"{top}{keyword} inner.ninja\nb = last\n"), ("inner.ninja", inner):
        (tmp_path / name).write_text(text, newline="\r\n" if crlf else "\n")
    asked = subprocess.run([program("ninja"), "-t", "compdb"], cwd=tmp_path, capture_output=True)
    assert asked.returncode == 0, asked.stderr
    with contextlib.chdir(tmp_path):
        edges = ninja_file.read("build.ninja").edges
    with_inputs = [edge for edge in edges if edge.inputs or edge.implicit_inputs or edge.order_only]
    assert [edge.value("command") for edge in with_inputs] == [
        each["command"] for each in json.loads(asked.stdout)
    ]


@settings(SEEDED, max_examples=400)
@given(statements("top"), st.data())
def test_damage_is_read_or_refused_with_its_line(tmp_path, text, data):
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(text)))
        piece = data.draw(
            st.sampled_from(["", "$", ":", "|", "\n", "\n ", "\0", "\r", "\ninclude ", "\npool "])
        )
        text = text[:at] + piece + text[at + data.draw(st.integers(0, 3)) :]
    (tmp_path / "build.ninja").write_text(text)
    try:
        with contextlib.chdir(tmp_path):
            edges = ninja_file.read("build.ninja").edges
            assert all(edge.outputs + edge.implicit_outputs for edge in edges)
            assert all(isinstance(edge.value("command"), str) for edge in edges)
    except ninja_file.NinjaError as error:
        assert 1 <= int(str(error).split(":")[1]) <= text.count("\n") + 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("include build.ninja\n", "the files include each other"),
        ("\nbuild a: cc b\n", "build.ninja:2: there is no rule cc"),
        (
            "rule r\n  command = $command\nbuild a: r b\n",
            "build.ninja:3: the variable command is made of itself",
        ),
        ("a = 1 $\n 2\nb = $!\n", "build.ninja:3: a $ that stands for itself"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "build.ninja").write_text(text)
    with pytest.raises(ninja_file.NinjaError) as raised:
        commands_read(tmp_path)
    assert message in str(raised.value)
