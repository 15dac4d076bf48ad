"""Each tensor operation of each target against NumPy, on seeded random shapes."""

import numpy as np
import pytest
from dnn.reference import OPERATIONS, conv, half, perforated, sampled

# HPVM's table of knobs, from 121 and from 231 on.
ROWS, COLUMNS = 2, 3
PERFORATIONS = [
    *[(COLUMNS, 2, 0), (COLUMNS, 2, 1), (ROWS, 2, 0), (ROWS, 2, 1)],
    *[(COLUMNS, 3, 0), (COLUMNS, 3, 1), (COLUMNS, 3, 2), (ROWS, 3, 0), (ROWS, 3, 1), (ROWS, 3, 2)],
    *[(COLUMNS, 4, 0), (COLUMNS, 4, 1), (COLUMNS, 4, 2), (COLUMNS, 4, 3)],
    *[(ROWS, 4, 0), (ROWS, 4, 1), (ROWS, 4, 2), (ROWS, 4, 3)],
]
SAMPLINGS = [(2, 0), (2, 1), (3, 0), (3, 1), (3, 2), (4, 0), (4, 1), (4, 2), (4, 3)]


def random_case(operation, seed):
    """Operands and numbers. The first seeds give the smallest shapes, where edges meet."""
    rng = np.random.default_rng(seed)

    def values(*shape):
        return rng.normal(size=shape).astype(np.float32).astype(np.float64)

    def up_to(most):
        return int(rng.integers(1, min(most, seed + 1) + 1))

    n, c, h, w = up_to(3), up_to(20), up_to(13), up_to(13)
    window = up_to(min(h + 1, 5)), up_to(min(w + 1, 5))
    padding = [int(rng.integers(size > length, size)) for size, length in zip(window, (h, w), strict=True)]
    geometry = [*padding, up_to(3), up_to(3)]
    x = values(n, c, h, w)
    match operation:
        case "conv":
            return [x, values(up_to(20), c, *window)], geometry
        case "group_conv":
            channels, filters = (1, 1) if seed % 2 else (up_to(3), up_to(3))
            return [values(n, c * channels, h, w), values(c * filters, channels, *window)], [*geometry, c]
        case "add":
            shapes = [x.shape, (1, c, 1, 1), [rng.choice([1, size]) for size in x.shape]]
            return [x, values(*shapes[seed % 3])], []
        case "mul":
            return [x, values(1, 1, c * h * w, up_to(40))], []
        case "batchnorm":
            gamma, beta, mean, variance = (values(1, c, 1, 1) for _ in range(4))
            return [x, gamma, beta, mean, abs(variance)], [rng.choice([0.001, 0.1])]
        case "pool_max" | "pool_mean":
            return [x], [*window, *geometry]
    # The large values would overflow a naive softmax or tanh.
    return [x * (128 if seed % 3 == 2 else 1)], []


SEEDS = [0, 1, 2, 30, 31, 32, 33, 34]


@pytest.mark.parametrize("operation", OPERATIONS)
def test_operation_matches_numpy(probe, target, level, operation):
    for seed in SEEDS:
        tensors, numbers = random_case(operation, seed)
        expected = OPERATIONS[operation](*tensors, *numbers)
        obtained = probe.result(operation, tensors, numbers, target=target)
        np.testing.assert_allclose(obtained, expected, rtol=1e-4, atol=1e-4, strict=True)


def assert_same_halves(obtained, exact):
    """Summing in another order may move a rare value to the next half."""
    np.testing.assert_array_equal(obtained, half(obtained))
    np.testing.assert_allclose(obtained, half(exact), rtol=2**-10, atol=1e-4, strict=True)
    assert np.sum(obtained != half(exact)) <= 1 + obtained.size // 50


@pytest.mark.parametrize("operation", OPERATIONS)
def test_fp16_rounds_operands_and_result(probe, level, operation):
    for seed in SEEDS[3:]:
        tensors, numbers = random_case(operation, seed)
        rounded = [half(x) if i == 0 or operation != "batchnorm" else x for i, x in enumerate(tensors)]
        obtained = probe.result(operation, tensors, numbers, knob="fp16 12")
        assert_same_halves(obtained, OPERATIONS[operation](*rounded, *numbers))


def test_fp16_rounds_ties_subnormals_and_overflow_as_numpy_does(probe, level):
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = np.append((halves[:-1] + halves[1:]) / 2, np.float32(65520))
    x = np.concatenate([halves, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), [1e30]])
    x = np.stack([x, -x]).astype(np.float32)[None, None]
    np.testing.assert_array_equal(probe.result("pool_max", [x], [1, 1, 0, 0, 1, 1], knob="fp16 12"), half(x))


def test_tanh_is_within_three_units_in_the_last_place(probe, level):
    x = np.concatenate([np.geomspace(1e-38, 1e38, 20_000), np.linspace(0, 11, 200_000), [np.inf]])
    x = np.stack([x, -x]).astype(np.float32)[None, None]
    exact = np.tanh(x.astype(np.float64))
    assert np.max(abs(probe.result("tanh", [x]) - exact) / np.spacing(abs(exact).astype(np.float32))) < 3


def test_the_level_of_vector_code_is_the_one_asked_for(probe, level):
    """Only a fused multiply-add keeps the last bit of this square."""
    x = np.array([[[[1, 1 + 2**-12]]]])
    weights = np.array([[[[-1], [1 + 2**-12]]]])
    assert probe.result("mul", [x, weights]).item() == 2**-11 + (0 if level == "baseline" else 2**-24)


@pytest.mark.parametrize(
    ("variable", "message"),
    [("HPVM_MAX_CPU_ISA", "baseline, avx2 or avx512"), ("OMP_NUM_THREADS", "a positive number")],
)
def test_mistaken_variable_is_refused(probe, variable, message):
    probe.env[variable] = "many"
    assert f"{variable} must be {message}, not 'many'" in probe.error("relu", [np.ones((1, 1, 1, 1))])


def approximate_conv(name, index, x, filters, geometry):
    if name == "perf":
        return perforated(conv(x, filters, *geometry), *PERFORATIONS[index])
    return conv(x, sampled(filters, *SAMPLINGS[index]), *geometry)


@pytest.mark.parametrize(("name", "first", "count"), [("perf", 121, 18), ("samp", 231, 9)])
def test_every_approximation_knob(probe, level, name, first, count):
    for index in range(count):
        for seed in SEEDS:
            (x, filters), geometry = random_case("conv", seed)
            obtained = probe.result("conv", [x, filters], geometry, knob=f"{name} {first + index}")
            expected = approximate_conv(name, index, x, filters, geometry)
            np.testing.assert_allclose(obtained, expected, rtol=1e-4, atol=1e-4, strict=True)
        obtained = probe.result("conv", [x, filters], geometry, knob=f"{name}_fp16 {first + 30 + index}")
        assert_same_halves(obtained, approximate_conv(name, index, half(x), half(filters), geometry))


@pytest.mark.parametrize(
    ("operation", "shapes", "numbers", "message"),
    [
        (
            "conv",
            [(1, 3, 4, 4), (2, 2, 3, 3)],
            [0, 0, 1, 1],
            "1x3x4x4 does not go with filters of shape 2x2x3x3",
        ),
        ("conv", [(1, 1, 2, 4), (1, 1, 3, 3)], [0, 0, 1, 1], "a 3x3 window does not fit"),
        ("conv", [(1, 1, 4, 4), (1, 1, 3, 3)], [0, 0, 0, 1], "strides must be positive"),
        ("group_conv", [(1, 4, 4, 4), (3, 2, 1, 1)], [0, 0, 1, 1, 2], "do not make 2 groups"),
        ("group_conv", [(1, 4, 4, 4), (4, 1, 1, 1)], [0, 0, 1, 1, 0], "do not make 0 groups"),
        ("add", [(1, 3, 4, 4), (1, 2, 1, 1)], [], "an addend of shape 1x2x1x1"),
        ("mul", [(1, 3, 2, 2), (1, 1, 11, 5)], [], "weights of shape 1x1x11x5"),
        ("batchnorm", [(1, 3, 2, 2)] + [(1, 3, 1, 1)] * 3 + [(1, 2, 1, 1)], [0.1], "a variance of shape"),
        ("pool_mean", [(1, 1, 4, 4)], [2, 2, 2, 0, 1, 1], "padding must be smaller than the window"),
    ],
)
def test_operands_that_do_not_fit_are_refused(probe, operation, shapes, numbers, message):
    assert message in probe.error(operation, [np.ones(shape) for shape in shapes], numbers)


def test_nan_in_a_file_is_refused(probe):
    assert "tensor0: value 1 is a NaN" in probe.error("relu", [np.array([[[[1, np.nan]]]])])


def test_nested_graphs_run_in_the_order_of_their_edges(probe, target):
    x = np.array([[[[-2.0, 3.0]]]])
    conf = probe.conf("1 cpu relu fp32 11 add fp32 11", "2 cpu relu fp32 11 add fp32 11")
    np.testing.assert_array_equal(probe.result("nested", [x], conf=conf, target=target), [[[[-2, 12]]]])


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("bad_cycle", "the graph has a cycle"),
        ("bad_unbound", "input 0 of node 1 is not connected"),
        ("bad_twice", "input 0 of node 1 is connected twice"),
        ("bad_input", "node 1 has no input 1"),
        ("bad_output", "node 1 has no output 1"),
        ("bad_argument", "the parent of node 1 has no input 2"),
        ("bad_tensor", "0x1 is not a tensor"),
        ("bad_streaming", "streaming is not supported"),
        ("bad_replication", "replicated nodes are not supported"),
    ],
)
def test_miswired_graph_is_refused(probe, graph, message):
    assert message in probe.error(graph, [np.ones((1, 1, 1, 1))], conf=probe.conf("1 cpu relu fp32 11"))
