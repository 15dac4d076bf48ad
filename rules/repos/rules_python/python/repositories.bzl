"""What a WORKSPACE file calls to set rules_python up."""

def py_repositories():
    """pybuild's Python rules need no other repository."""

def python_register_toolchains(name, python_version, **kwargs):
    """Only MODULE.bazel can choose an interpreter, so this says which one is used instead."""
    print("pybuild passes over %s: it uses the Python of @python, and not %s. " % (name, python_version) +
          "Only python.toolchain() in MODULE.bazel chooses another.")
