"""Turns a folder of benchmarks, laid out as HPVM's are, into targets."""

load(":binary.bzl", "hpvm_binary")
load(":dnn_test.bzl", "hpvm_dnn_test")

visibility("//rules/...")

def hpvm_dnn_benchmarks(
        accuracies,
        name = "dnn_benchmarks",
        folder = "benchmarks",
        model_params_dir = "model_params",
        data = {},
        hdrs = [],
        copts = [],
        visibility = None,
        **test_attributes):
    """Declares both variants of every benchmark in `folder`, and a test of each.

    A benchmark `N` is a folder with `N.cpp`, `N_cudnn.cpp` and `data/tuner_confs.txt`. It gives the binaries
    `N` and `N_cudnn`, and the tests `N_test` and `N_cudnn_test`.

    Args:
      accuracies: A file with a line `N PERCENTAGE` for each benchmark.
      name: The target that builds every binary. `<name>_test` is the suite of all the tests.
      folder: The folder of benchmarks, in this package.
      model_params_dir: As for `hpvm_binary`. If it is in this package, `N` gets the files in its subfolder `N`.
      data: More files for some benchmarks, as a dict from `N` to a list of labels.
      hdrs: Headers for all benchmarks. Each also gets those in its own folder.
      copts: More flags for compiling.
      visibility: The visibility of all the targets.
      **test_attributes: Passed to each `hpvm_dnn_test`: `tolerance`, `tags`, `size` and so on.
    """
    networks = sorted({path.split("/")[-2]: None for path in native.glob([folder + "/*/*.cpp"])})
    for network in data:
        if network not in networks:
            fail("data names %r, but the benchmarks in %s are %s" % (network, folder, ", ".join(networks)))
    params_are_here = not model_params_dir.startswith(("/", ".."))

    binaries = []
    for network in networks:
        home = folder + "/" + network
        weights = native.glob(["%s/%s/**" % (model_params_dir.rstrip("/"), network)], allow_empty = True) if params_are_here else []
        for codegen_target, binary in (("tensor", network), ("cudnn", network + "_cudnn")):
            hpvm_binary(
                name = binary,
                src = "%s/%s.cpp" % (home, binary),
                hdrs = hdrs + [path for path in native.glob([home + "/**/*.h"], allow_empty = True) if path not in hdrs],
                codegen_target = codegen_target,
                conf_file = home + "/data/tuner_confs.txt" if codegen_target == "tensor" else None,
                model_params_dir = model_params_dir,
                data = weights + data.get(network, []),
                copts = copts,
                visibility = visibility,
            )
            hpvm_dnn_test(
                name = binary + "_test",
                binary = binary,
                accuracies = accuracies,
                network = network,
                visibility = visibility,
                **test_attributes
            )
            binaries.append(binary)

    native.filegroup(name = name, srcs = binaries, visibility = visibility)
    native.test_suite(name = name + "_test", tests = [binary + "_test" for binary in binaries], visibility = visibility)
