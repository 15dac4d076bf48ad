load("@llvm//:version.bzl", "CXX_RUNTIME_FOLDER", "INCLUDE_FOLDERS", "LIBRARIES", "PINNED", "PROGRAMS")
load("@platforms//host:constraints.bzl", "HOST_CPU")
load(":current.bzl", "cc_toolchain_alias")
load(":flags.bzl", "clang_toolchain")

package(default_visibility = ["//visibility:public"])

exports_files(["trim_map.awk"])

CPUS = "aarch32 aarch64 armv7 i386 loongarch64 mips32 mips64 ppc ppc64le riscv32 riscv64 s390x wasm32 wasm64 x86_32 x86_64"

SYSTEMS = "android emscripten freebsd fuchsia ios netbsd none openbsd osx qnx wasi windows"

FOREIGN = ["@platforms//cpu:" + cpu for cpu in CPUS.split() if cpu != HOST_CPU] + ["@platforms//os:" + os for os in SYSTEMS.split()]

config_setting(
    name = "coverage",
    values = {"collect_code_coverage": "true"},
)

# `:toolchain` is for the rules that can use no other. Only that one warns of a registered toolchain.
[clang_toolchain(
    name = name,
    borrowed = "clang" not in PROGRAMS,
    coverage_tools = select({
        ":coverage": [
            "@llvm//:llvm-cov",
            "@llvm//:llvm-profdata",
        ],
        "//conditions:default": [],
    }),
    foreign_platform = select({constraint: True for constraint in FOREIGN} | {"//conditions:default": False}),
    include_folders = INCLUDE_FOLDERS,
    library_names = LIBRARIES.keys(),
    pinned = PINNED,
    runtime = "@llvm//:libstdc++" if PINNED else None,
    runtime_folder = CXX_RUNTIME_FOLDER,
) for name in [
    "clang",
    "toolchain",
]]

toolchain(
    name = "default_toolchain",
    toolchain = ":clang",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)

cc_toolchain_alias(name = "current")
