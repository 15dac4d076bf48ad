"""Generated expressions have the values that Bazel gave them, and fail where they failed there."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

from starlark.programs import ANSWERS, ERROR, FRAME

from pybuild.api.environment import bzl_environment
from pybuild.api.label import Label, LabelParser
from pybuild.errors import UserError
from pybuild.starlark.interpreter import Interpreter
from pybuild.starlark.source import Source

# What pybuild takes and Bazel does not: integers of more than 32 bits as counts, split() at blanks, "{!r}",
# and a number alone as indented JSON.
LENIENT = re.compile(r"1 << 40|split\(\)|\{!r\}|encode_indent\(-?\d")
# Java writes a negative number in two's complement, and pads a large float with zeros.
JAVA = ('"%o" % (-1,)', '"%f" % (1e100,)')


def evaluate(texts):
    printed, values = [], {}
    interpreter = Interpreter(lambda _, text: printed.append(text))
    environment = bzl_environment(Label("", "", "a.bzl"), LabelParser("", ""))
    for text in texts:
        try:
            interpreter.run_module(Source((FRAME % text).encode(), "a.bzl", declarative=False), environment)
            values[text] = printed.pop().removeprefix("=")
        except UserError as error:
            assert error.location.file == "a.bzl" and "_pb_" not in error.message, text
            values[text] = ERROR
    return values


def test_values_and_errors():
    answers = json.loads(ANSWERS.read_text())
    with ThreadPoolExecutor(1) as thread:
        values = thread.submit(evaluate, answers).result()
    wrong = {
        text: (values[text], answer)
        for text, answer in answers.items()
        if values[text] != answer and text not in JAVA and not (answer == ERROR and LENIENT.search(text))
    }
    assert not wrong
