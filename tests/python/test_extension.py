"""Python modules in C and C++."""

MODULE = """
    #include <Python.h>
    #include <stdexcept>
    #include "answer.h"
    static PyObject* get(PyObject*, PyObject*) {
      try { throw std::runtime_error("thrown"); } catch (const std::exception&) {}
      return PyLong_FromLong(answer());
    }
    static PyMethodDef methods[] = {{"get", get, METH_NOARGS, nullptr}, {}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "native", nullptr, -1, methods};
    PyMODINIT_FUNC PyInit_native() { return PyModule_Create(&module); }
"""
TEST = """
    import ctypes, sys
    # As a wheel does, which would otherwise get the system's.
    ctypes.CDLL("libstdc++.so.6")
    from lib import native
    assert native.get() == sys.version_info.minor
    loaded = {line.split()[-1] for line in open("/proc/self/maps") if "libstdc++" in line}
    assert len(loaded) == 1 and not loaded.pop().startswith("/usr")
"""


def test_an_extension_is_imported_with_the_toolchains_cxx_runtime(workspace):
    workspace.share_cache().write(
        {
            "lib/BUILD": """
                load("@pybuild//rules:defs.bzl", "py_extension")
                cc_library(
                    name = "answer",
                    srcs = ["answer.cc"],
                    hdrs = ["answer.h"],
                    deps = ["@rules_python//python/cc:current_py_cc_headers"],
                )
                py_extension(name = "native", srcs = ["native.cc"], deps = [":answer"])
                py_test(name = "t", srcs = ["t.py"], deps = [":native"])
            """,
            "lib/answer.h": "int answer();",
            "lib/answer.cc": "#include <Python.h>\nint answer() { return PY_MINOR_VERSION; }",
            "lib/native.cc": MODULE,
            "lib/t.py": TEST,
        }
    )
    workspace.test("//lib:t", "--test_output=errors")
    workspace.pybuild("run", "//lib:t")


def test_a_cc_binary_in_deps_is_an_extension(workspace):
    workspace.share_cache().write(
        {
            "lib/BUILD": """
                cc_binary(
                    name = "native.so",
                    srcs = ["native.cc", "answer.h"],
                    linkshared = True,
                    deps = ["@rules_python//python/cc:current_py_cc_headers"],
                )
                py_library(name = "lib", deps = [":native.so"])
                py_test(name = "t", srcs = ["t.py"], deps = [":lib"])
            """,
            "lib/answer.h": "inline int answer() { return PY_MINOR_VERSION; }",
            "lib/native.cc": MODULE,
            "lib/t.py": TEST,
        }
    )
    workspace.test("//lib:t", "--test_output=errors")
