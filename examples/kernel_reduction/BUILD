load("@pybuild//rules:defs.bzl", "jit_input", "jit_output", "jit_random", "jit_scratch", "kernel_test")

[
    kernel_test(
        name = name,
        srcs = [
            "reduce.cl",
            "reference.c",
        ],
        arguments = [
            jit_input("values", "i32", [1024], jit_random(seed = 1, low = -100, high = 100)),
            jit_output("sums", "i32", [16]),
            jit_output("total", "i32", [1]),
            jit_scratch("partial", "i32", [64]),
        ],
        entry = "reduce",
        global_size = [1024],
        local_defines = defines,
        local_size = [64],
        reference = "reference",
        tags = tags,
    )
    for name, defines, tags in [
        ("reduce_test", [], []),
        ("gpu_test", [], ["resources:gpu:1"]),
        ("no_barrier_test", ["NO_BARRIER"], ["manual"]),
    ]
]
