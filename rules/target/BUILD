load(":current.bzl", "current_target")
load(":declare.bzl", "target_kind", "target_option")

package(default_visibility = ["//visibility:public"])

current_target(name = "current")

AMDGCN = "amdgcn-amd-amdhsa"

NVPTX = "nvptx64-nvidia-cuda"

EVERY_KIND = {
    "fast-math": target_option("bool", doc = "Let the compiler break IEEE 754 for speed."),
    "system-lib": target_option("bool", doc = "Whether the code is part of a system library."),
}

PROCESSOR = {
    "mattr": target_option("array<string>", doc = "Features to turn on or off, such as +fma."),
    "mcpu": target_option("string", doc = "The processor."),
}

MAX_THREADS = "The most threads in a work group."

WARP_SIZE = "The threads that run in lockstep."

BLOCK_LIMITS = {
    "max_shared_memory_per_block": target_option("int", doc = "The most bytes of shared memory that a block can use."),
    "max_threads_per_block": target_option("int", doc = "The most threads in a block."),
}

NVIDIA = {
    "max_num_threads": target_option("int", 1024, MAX_THREADS),
    "thread_warp_size": target_option("int", 32, WARP_SIZE),
}

target_kind(
    name = "llvm",
    attrs = {"llvm_triple": ""},
    default_keys = ["cpu"],
    doc = "A CPU; the host's unless mtriple says otherwise.",
    options = EVERY_KIND | PROCESSOR | {
        "link-params": target_option("bool", False, "Whether a model's parameters are linked in."),
        "mabi": target_option("string", doc = "The calling convention."),
        "mfloat-abi": target_option("string", doc = "How floats are passed.", values = ["hard", "soft", "softfp"]),
        "mtriple": target_option("string", doc = "The triple."),
        "num-cores": target_option("int", doc = "How many cores the processor has."),
        "opt-level": target_option("int", doc = "The level of optimization.", values = [0, 1, 2, 3]),
    },
)

target_kind(
    name = "rocm",
    attrs = {"llvm_triple": AMDGCN},
    default_keys = ["rocm", "gpu"],
    doc = "An AMD GPU.",
    options = EVERY_KIND | PROCESSOR | BLOCK_LIMITS | {
        "max_num_threads": target_option("int", 256, MAX_THREADS),
        "mtriple": target_option("string", AMDGCN, "The triple."),
        "thread_warp_size": target_option("int", 64, WARP_SIZE, values = [32, 64], default_by_mcpu = {"gfx1*": 32}),
    },
)

target_kind(
    name = "nvptx",
    attrs = {"llvm_triple": NVPTX},
    default_keys = ["cuda", "gpu"],
    doc = "An NVIDIA GPU, through LLVM's PTX back end.",
    options = EVERY_KIND | PROCESSOR | NVIDIA | {"mtriple": target_option("string", NVPTX, "The triple.")},
)

target_kind(
    name = "cuda",
    attrs = {"llvm_triple": NVPTX},
    default_keys = ["cuda", "gpu"],
    doc = "An NVIDIA GPU, described in CUDA's terms.",
    options = EVERY_KIND | NVIDIA | BLOCK_LIMITS | {
        "arch": target_option("string", doc = "The compute capability, such as sm_80."),
        "l2_cache_size_bytes": target_option("int", doc = "The size of the second-level cache."),
        "mcpu": target_option("string", doc = "Another name for arch."),
        "registers_per_block": target_option("int", doc = "The registers that a block can use."),
        "shared_memory_per_block": target_option("int", doc = "The bytes of shared memory that a block can use."),
    },
)

target_kind(
    name = "opencl",
    attrs = {"llvm_triple": "spir64-unknown-unknown"},
    default_keys = ["opencl", "gpu"],
    doc = "Any OpenCL device.",
    options = EVERY_KIND | BLOCK_LIMITS | {
        "image_base_address_alignment": target_option("int", doc = "The alignment of an image that is made from a buffer."),
        "max_function_args": target_option("int", doc = "The most arguments that a kernel can have."),
        "max_num_threads": target_option("int", 256, MAX_THREADS),
        "mtriple": target_option("string", doc = "The triple: spirv64 for SPIR-V. By default, SPIR's."),
        "texture_depth_limit": target_option("int", doc = "The greatest depth of an image."),
        "texture_spatial_limit": target_option("int", doc = "The greatest width and height of an image."),
        "thread_warp_size": target_option("int", 1, WARP_SIZE),
    },
)
