load("@llvm//:version.bzl", "PINNED")
load("@platforms//host:constraints.bzl", "HOST_CPU")
load(":flags.bzl", "clang_toolchain")

package(default_visibility = ["//visibility:public"])

CPUS = "aarch32 aarch64 armv7 i386 loongarch64 mips32 mips64 ppc ppc64le riscv32 riscv64 s390x wasm32 wasm64 x86_32 x86_64"

SYSTEMS = "android emscripten freebsd fuchsia ios netbsd none openbsd osx qnx wasi windows"

FOREIGN = ["@platforms//cpu:" + cpu for cpu in CPUS.split() if cpu != HOST_CPU] + ["@platforms//os:" + os for os in SYSTEMS.split()]

clang_toolchain(
    name = "toolchain",
    foreign_platform = select({constraint: True for constraint in FOREIGN} | {"//conditions:default": False}),
    pinned = PINNED,
)

toolchain(
    name = "default_toolchain",
    toolchain = ":toolchain",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
