"""kernel_test: an OpenCL kernel, run through OpenCL's API. See docs/kernel-tests.md."""

load("//rules/jit:arguments.bzl", "argument_attributes")
load(":test.bzl", _kernel_test = "kernel_test")

def kernel_test(name, arguments = [], tags = None, **kwargs):
    """Runs an OpenCL kernel on a device, and compares its outputs with a reference or with given values.

    The device is PoCL's CPU. With the tag `resources:gpu:1` it is the machine's GPU, and where there is none
    the test is skipped.

    Args:
      name: The test's name.
      arguments: A list of `jit_input`, `jit_output`, `jit_scratch` and `jit_scalar`. A `local` pointer takes a
        `jit_scratch`, which gives its size.
      tags: As for any test.
      **kwargs: The other attributes of the rule.
    """
    wants_gpu = any([tag.startswith("resources:gpu:") for tag in tags or []])
    _kernel_test(
        name = name,
        tags = tags,
        pocl = None if wants_gpu else Label("@pocl"),
        **(argument_attributes("kernel_test", name, arguments) | kwargs)
    )
