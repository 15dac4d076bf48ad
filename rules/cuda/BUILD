load("@cuda//:version.bzl", "CUDA_VERSION")
load("@llvm//:version.bzl", "LLVM_MAJOR")
load(":versions.bzl", "cuda_versions")

package(default_visibility = ["//visibility:public"])

exports_files(["ptxas.sh"])

# Only an analyzed cuda_library loads this package, so only that fetches CUDA.
cuda_versions(
    name = "versions",
    cuda = CUDA_VERSION,
    llvm = LLVM_MAJOR,
)
