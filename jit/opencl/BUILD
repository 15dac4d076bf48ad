load("@pybuild//rules:defs.bzl", "jit_input", "jit_output", "jit_random", "jit_scalar", "jit_test")

jit_test(
    name = "distances_test",
    srcs = [
        "distances.cl",
        "distances_reference.cc",
    ],
    arguments = [
        jit_input("points", "f32", [100, 2], jit_random(seed = 3, low = -50, high = 50)),
        jit_output("distances", "f32", [100, 100], ulps = 2),
        jit_scalar("count", "i32", 100),
    ],
    entry = "distances",
    global_size = [
        100,
        100,
    ],
    reference = "distances_reference",
)
