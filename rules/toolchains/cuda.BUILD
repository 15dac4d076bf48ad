load("@pybuild//rules/cc:defs.bzl", "cc_import")
load("@pybuild//rules/toolchains:programs.bzl", "toolchain_files")
load(":version.bzl", "CUDA_MAJOR", "CUDA_VERSION", "PROGRAMS")

package(default_visibility = ["//visibility:public"])

# Headers and libraries are in a folder that is named after the processor.
ROOT = glob(["targets/*/include/cuda.h"])[0].removesuffix("/include/cuda.h")

toolchain_files(
    expected = [
        "cuobjdump",
        "fatbinary",
        "nvlink",
        "ptxas",
    ],
    found = PROGRAMS | {
        "libdevice": "nvvm/libdevice/libdevice.10.bc",
        "link_stub": "bin/crt/link.stub",
    },
    toolchain = "CUDA " + CUDA_VERSION,
)

# One header is enough: an action that has it sees the whole installation.
cc_import(
    name = "cuda_headers",
    hdrs = [ROOT + "/include/cuda.h"],
    # Since CUDA 13, Thrust, CUB and libcu++ are a folder further down.
    includes = [ROOT + "/include"] + glob([ROOT + "/include/cccl"], allow_empty = True, exclude_directories = 0),
)

# The archive hides its symbols, so a test, whose libraries are shared, needs the shared form.
cc_import(
    name = "cuda_runtime",
    linkopts = [
        "-ldl",
        "-lpthread",
        "-lrt",
    ],
    shared_library = "%s/lib/libcudart.so.%d" % (ROOT, CUDA_MAJOR),
    static_library = ROOT + "/lib/libcudart_static.a",
    deps = [":cuda_headers"],
)
