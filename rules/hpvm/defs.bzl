"""Rules for HPVM-C programs and their DNN benchmarks."""

load(":benchmarks.bzl", _hpvm_dnn_benchmarks = "hpvm_dnn_benchmarks")
load(":binary.bzl", _hpvm_binary = "hpvm_binary")
load(":dnn_test.bzl", _hpvm_dnn_test = "hpvm_dnn_test")
load(":hpvm_clang.bzl", _hpvm_clang_toolchain = "hpvm_clang_toolchain")

hpvm_binary = _hpvm_binary
hpvm_clang_toolchain = _hpvm_clang_toolchain
hpvm_dnn_benchmarks = _hpvm_dnn_benchmarks
hpvm_dnn_test = _hpvm_dnn_test
