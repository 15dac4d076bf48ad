load("@pybuild//rules:defs.bzl", "cc_binary", "hpvm_dnn_benchmarks", "hpvm_dnn_test")

NETWORKS = [
    "lenet_fashion",
    "resnet_fashion",
]

hpvm_dnn_benchmarks(
    name = "dnn_benchmarks",
    size = "small",
    hdrs = glob(["benchmarks/*.h"]),
    accuracies = "accuracies.txt",
    data = {network: [network + "_test_set"] for network in NETWORKS},
)

# The same binary, with one convolution perforated, one sampled, and a dense layer in half precision.
hpvm_dnn_test(
    name = "lenet_fashion_approximate_test",
    size = "small",
    accuracies = "accuracies.txt",
    binary = ":lenet_fashion",
    conf_file = "benchmarks/lenet_fashion/data/approximate_confs.txt",
    network = "lenet_fashion_approximate",
)

cc_binary(
    name = "expand",
    srcs = ["fashion_mnist/expand.cc"],
)

# HPVM keeps a network's images and labels beside its weights, at four bytes a value.
[
    genrule(
        name = network + "_test_set",
        srcs = [
            "fashion_mnist/test_images.u8",
            "fashion_mnist/test_labels.u8",
        ],
        outs = [
            "model_params/%s/test_input.bin" % network,
            "model_params/%s/test_labels.bin" % network,
        ],
        cmd = """
            $(execpath :expand) pixels < $(execpath fashion_mnist/test_images.u8) > $(RULEDIR)/model_params/{0}/test_input.bin
            $(execpath :expand) labels < $(execpath fashion_mnist/test_labels.u8) > $(RULEDIR)/model_params/{0}/test_labels.bin
        """.format(network),
        tools = [":expand"],
    )
    for network in NETWORKS
]
