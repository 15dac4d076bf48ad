"""Operations that run together, and programs that look at their tensors or change them on the way."""

import string

import numpy as np
import pytest
from dnn.reference import OPERATIONS, half, sampled

# Each knob's period and offset.
SAMPLINGS = {"samp 231": (2, 0), "samp 232": (2, 1), "samp 233": (3, 0), "samp 236": (4, 0)}


class Script:
    """Writes a script for probe.cpp, and does the same in NumPy."""

    def __init__(self, probe, seed=0):
        self.probe, self.rng = probe, np.random.default_rng(seed)
        self.lines, self.values, self.expected, self.operations = [], {}, {}, []

    def say(self, *words):
        self.lines.append(" ".join(map(str, words)) + "\n")

    def name(self, value):
        name = string.ascii_letters[len(self.values)]
        self.values[name] = value
        return name

    def read(self, *shape, low=-1):
        name = self.name(self.rng.uniform(low, 1, shape).astype(np.float32).astype(np.float64))
        self.values[name].astype(np.float32).tofile(self.probe.folder / name)
        self.say("read", name, name, *shape)
        return name

    def apply(self, operation, operands, *numbers, knob="fp32 11"):
        rounded = half if "fp16" in knob else np.asarray
        values = [rounded(self.values[each]) for each in operands]
        if knob in SAMPLINGS:
            values[1] = sampled(values[1], *SAMPLINGS[knob])
        name = self.name(rounded(OPERATIONS[operation](*values, *numbers)))
        self.operations.append(f"{operation} {knob}")
        self.say(operation, name, *operands, *numbers)
        return name

    def launch(self, leaf):
        """All that `leaf` makes is freed before anything has to be computed, but for its result."""
        self.operations = []
        start = len(self.lines)
        result = leaf()
        self.lines.insert(start, f"launch {result}\n")
        self.say("return", result)
        return result

    def save(self, name):
        file = f"saved{len(self.expected)}"
        self.expected[file] = self.values[name]
        self.say("save", name, file)

    def check(self, target):
        conf = self.probe.conf("1 cpu " + " ".join(self.operations))
        done = self.probe.run("script", [], target=target, conf=conf, stdin="".join(self.lines))
        assert done.returncode == 0, done.stderr
        results = [self.probe.saved(file) for file in self.expected]
        for obtained, expected in zip(results, self.expected.values(), strict=True):
            error = 1e-5 * (1 + abs(expected).max())
            np.testing.assert_allclose(
                obtained, expected, atol=error, strict=True, err_msg="".join(self.lines)
            )
        return results


def random_network(script, x, peeks):
    """Layers in any order, with branches that meet again. It saves some results on the way if it `peeks`."""
    rng, made = script.rng, [x]
    while len(script.values) < 46:
        n, c, h, w = shape = script.values[x].shape
        stride, filters = rng.choice([1, 1, 2]), rng.choice([c, c, 1, 16, 21, 70])
        match rng.choice([*OPERATIONS, "conv", "add", "add", "batchnorm", "pool_max"]):
            case "conv":
                x = script.apply("conv", [x, script.read(filters, c, 3, 3)], 1, 1, stride, stride)
            case "group_conv":
                x = script.apply("group_conv", [x, script.read(c, 1, 3, 3)], 1, 1, stride, stride, c)
            case "mul" if len(script.values) > 25:
                x = script.apply("mul", [x, script.read(1, 1, c * h * w, filters)])
            case "add":
                earlier = rng.choice([each for each in made if script.values[each].shape == shape])
                stretched = [(1, c, 1, 1), (1, c, 1, 1), [rng.choice([1, size]) for size in (n, c, h, w)]]
                other = earlier if rng.integers(2) else script.read(*stretched[rng.integers(3)])
                x = script.apply("add", [x, other] if other != earlier or rng.integers(2) else [other, x])
            case "batchnorm":
                statistics = [script.read(1, c, 1, 1, low=low) for low in (-1, -1, -1, 0.1)]
                x = script.apply("batchnorm", [x, *statistics], 0.001)
            case "pool_max" | "pool_mean" as pool:
                x = script.apply(pool, [x], 3, 3, 1, 1, stride, stride)
            case "relu" | "tanh" | "softmax" as function if abs(script.values[x]).max() < 30:
                x = script.apply(function, [x])
        made.append(x)
        if peeks and rng.integers(4) == 0:
            script.save(rng.choice(made))
    return x


@pytest.mark.parametrize("peeks", [False, True])
def test_networks_match_numpy_and_threads_change_no_bit(probe, target, level, peeks):
    for seed, batch in enumerate([1, 2, 11, 24, 37, 3]):
        script = Script(probe, seed)
        x = script.read(batch, 3, 7, 6)
        script.save(script.launch(lambda script=script, x=x: random_network(script, x, peeks)))
        probe.env["OMP_NUM_THREADS"] = "1"
        alone = script.check(target)
        probe.env["OMP_NUM_THREADS"] = "3"
        np.testing.assert_equal(script.check(target), alone)


def layer(script, x, filters, bias, *statistics, epsilon=0.001):
    x = script.apply("add", [script.apply("conv", [x, filters], 1, 1, 1, 1), bias])
    return script.apply("batchnorm", [x, *statistics], epsilon)


SHAPES = [(2, 3, 4, 4), (5, 3, 3, 3), *[(1, 5, 1, 1)] * 5]


def test_operands_rewritten_between_launches_are_seen(probe, target):
    script = Script(probe)
    operands = [script.read(*shape, low=0) for shape in SHAPES]
    for name in operands:
        script.say("point", name)
    script.save(script.launch(lambda: layer(script, *operands)))
    for name, shape in zip(operands, SHAPES, strict=True):
        script.say("overwrite", name, other := script.read(*shape, low=0))
        script.values[name] = script.values[other]
        script.save(script.launch(lambda: layer(script, *operands)))
    script.say("replace", operands[1])
    script.values[operands[1]] = np.zeros(SHAPES[1])
    script.save(script.launch(lambda: layer(script, *operands)))
    script.check(target)


def test_weights_at_the_address_of_freed_ones_are_seen(probe, target):
    script = Script(probe)
    script.say("track", "a")
    for _ in range(5):
        operands = [script.read(*shape, low=0) for shape in SHAPES]
        script.save(script.launch(lambda operands=operands: layer(script, *operands)))
        script.say("free", "a")
    script.check(target)


def test_a_leaf_may_rewrite_and_reshape_tensors_between_operations(probe, target):
    script = Script(probe)
    x, filters, other_filters = script.read(2, 3, 4, 4), script.read(5, 3, 3, 3), script.read(5, 3, 3, 3)
    script.say("point", filters)

    def leaf():
        before = script.apply("conv", [x, filters], 1, 1, 1, 1)
        script.say("overwrite", filters, other_filters)
        script.values[filters] = script.values[other_filters]
        after = script.apply("conv", [x, filters], 1, 1, 1, 1)
        total = script.apply("add", [before, after])
        script.say("point", after)
        script.say("overwrite", after, before)
        script.values[after] = script.values[before]
        total = script.apply("add", [total, after])
        script.say("reshape", total, 4, 10, 2, 2)
        script.values[total] = script.values[total].reshape(4, 10, 2, 2)
        return script.apply("softmax", [total])

    script.save(script.launch(leaf))
    script.check(target)


def test_a_long_chain_outside_a_launch(probe):
    script = Script(probe)
    x, step = script.read(2, 1, 1, 1), script.read(1, 1, 1, 1)
    script.lines += [f"add {x} {x} {step}\n"] * 5000
    script.values[x] = script.values[x] + 5000 * script.values[step]
    script.save(x)
    done = probe.run("script", [], target="cudnn", stdin="".join(script.lines))
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(probe.saved("saved0"), script.values[x], rtol=1e-3)


def test_an_infinite_batchnorm_scale_gives_no_nan(probe, target):
    script = Script(probe)
    *operands, variance = [script.read(*shape, low=0) for shape in SHAPES]
    script.values[operands[1]] -= 0.5
    script.values[variance][0, 2] = 0
    for name in (operands[1], variance):
        script.values[name].astype(np.float32).tofile(probe.folder / name)
    with np.errstate(divide="ignore"):
        result = script.launch(lambda: script.apply("tanh", [layer(script, *operands, variance, epsilon=0)]))
    script.save(result)
    script.check(target)


def test_an_approximation_reaches_only_its_own_operation(probe):
    script = Script(probe)
    x, filters = script.read(2, 3, 4, 4), script.read(5, 3, 3, 3)

    def leaf():
        shared = script.apply("add", [x, x])
        total = script.apply("conv", [shared, filters], 1, 1, 1, 1, knob="fp16 12")
        for knob in ["fp32 11", *SAMPLINGS, "fp32 11"]:
            total = script.apply(
                "add", [total, script.apply("conv", [shared, filters], 1, 1, 1, 1, knob=knob)]
            )
        for first, second in [("fp16 12", "fp32 11"), ("fp32 11", "fp16 12")]:
            squashed = script.apply("tanh", [script.apply("add", [x, x])], knob=first)
            pooled = script.apply("pool_max", [squashed], 3, 3, 1, 1, 1, 1, knob=second)
            total = script.apply("add", [total, script.apply("conv", [pooled, filters], 1, 1, 1, 1)])
        return total

    script.save(script.launch(leaf))
    script.check("tensor")
