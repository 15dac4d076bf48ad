"""Tuner files, as the `tensor` runtime reads them."""

import random
import re

import numpy as np
import pytest

X = np.array([[[[1 / 3, -1.0]]]], np.float32)
HALVED = [[[[np.float16(1 / 3), 0]]]]

TWO_CONFIGURATIONS = b"""282.5
+++++
conf1 1 1 98.7 0.0
1 gpu relu fp16 12
-----
+++++
conf2 1.8 2.0 98.65 0.05
1 gpu conv perf_fp16 156 add fp16 1
2 cpu conv samp 239 pool_mean fp32 11
-----
"""


def test_the_first_configuration_applies(probe):
    np.testing.assert_array_equal(probe.result("relu", [X], conf=TWO_CONFIGURATIONS), HALVED)


def test_untidy_file_gives_the_clean_result(probe, untidy):
    np.testing.assert_array_equal(probe.result("relu", [X], conf=untidy(TWO_CONFIGURATIONS)), HALVED)
    broken = untidy(TWO_CONFIGURATIONS.replace(b"239", b"240"))
    assert probe.error("relu", [X], conf=broken) == "error: conf.txt:9: unknown knob 240 for samp\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"perf_fp16 156", b"perf_fp16 169", "8: unknown knob 169 for perf_fp16"),
        (b"perf_fp16 156", b"perf 156", "8: unknown knob 156 for perf"),
        (b"perf_fp16 156", b"perf 121.5", "8: unknown knob 121.5 for perf"),
        (b"fp16 12", b"fp16 121", "4: unknown knob 121 for fp16"),
        (b"fp16 12", b"fp16", "4: expected a knob"),
        (b"fp16 12", b"int8 12", "4: unknown approximation 'int8'"),
        (b"fp16 12", b"perf 121", "4: perf applies to conv, not to relu"),
        (b"relu", b"gelu", "4: unknown operation 'gelu'"),
        (b"2 cpu", b"2 promise", "9: expected gpu or cpu, found 'promise'"),
        (b"2 cpu", b"1 cpu", "9: node 1 is out of order"),
        (b"98.7 0.0", b"98.7", "3: expected an accuracy loss"),
        (b"282.5\n", b"", "1: expected the baseline time, found '+++++'"),
        (b"11\n-----", b"11", "9: the configuration that starts on line 6 has no '-----'"),
        (TWO_CONFIGURATIONS, b"1\n", "1: there is no configuration"),
        (TWO_CONFIGURATIONS, b"", "1: expected the baseline time"),
        (b"relu", b"tanh", "4: the configuration has tanh where the program runs relu"),
        (b"fp16 12", b"fp16 12 add fp32 1", "4: the configuration has add after the program's last"),
        (b"1 gpu relu fp16 12\n", b"", " the configuration ends after 0 operations"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mistake_is_named_with_its_line(probe, old, new, message):
    assert f"conf.txt:{message}" in probe.error("relu", [X], conf=TWO_CONFIGURATIONS.replace(old, new))


def test_mutated_files_neither_crash_nor_hang(probe):
    rng = random.Random(0)
    pieces = re.split(rb"(\s)", TWO_CONFIGURATIONS)
    strange = [
        b"\0",
        b"\r",
        b"#",
        b"\xef\xbb",
        b"\xff",
        b"%s%n",
        b"nan",
        b"1e999",
        b"-1",
        b"9" * 400,
        b"x" * 70000,
    ]
    accepted = 0
    for _ in range(500):
        mutant = list(pieces)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(mutant) + 1)
            inserted = rng.choice([b"", rng.choice(pieces), rng.choice(strange), rng.randbytes(3)])
            mutant[start : start + rng.choice([0, 1, 1, 1, 30])] = [inserted]
        done = probe.run("relu", [X], conf=b"".join(mutant))
        assert (done.returncode, done.stderr[:16]) in [(0, ""), (1, "error: conf.txt:")], mutant
        accepted += done.returncode == 0
    assert 0 < accepted < 500
