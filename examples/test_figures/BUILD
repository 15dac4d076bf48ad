load("@pybuild//rules:defs.bzl", "test_report")

sh_test(
    name = "accuracy_test",
    srcs = ["accuracy_test.sh"],
    data = ["predictions.txt"],
)

test_report(
    name = "results",
    tests = [":accuracy_test"],
)
