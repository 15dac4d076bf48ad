"""An interpreter, for rules that ask for `@rules_python//python:toolchain_type` or for `$(PYTHON3)`."""

load(":interpreter.bzl", "CHOSEN_INTERPRETER_ATTRS", "InterpreterInfo")

PyRuntimeInfo = provider(
    doc = "A Python interpreter, with rules_python's names.",
    fields = {
        "abi_flags": "Empty, as in `sys.abiflags`.",
        "coverage_files": "None.",
        "coverage_tool": "None.",
        "files": "A depset. An action or a program that has it sees all of that Python.",
        "implementation_name": "`cpython`.",
        "interpreter": "The program, a File.",
        "interpreter_path": "None, since it is not the system's.",
        "interpreter_version_info": "A struct, as `sys.version_info`. Its `micro` is None for a Python that overrides `@python`.",
        "pyc_tag": "Such as `cpython-312`.",
        "python_version": "`PY3`.",
        "stub_shebang": "The first line for a Python script.",
    },
)

def _runtime_info(python):
    major, minor, micro = ([int(part) for part in python.full_version.split(".")] + [None])[:3]
    return PyRuntimeInfo(
        abi_flags = "",
        coverage_files = None,
        coverage_tool = None,
        files = depset([python.program]),
        implementation_name = "cpython",
        interpreter = python.program,
        interpreter_path = None,
        interpreter_version_info = struct(major = major, minor = minor, micro = micro, releaselevel = "final", serial = 0),
        pyc_tag = "cpython-%d%d" % (major, minor),
        python_version = "PY3",
        stub_shebang = "#!/usr/bin/env python3",
    )

def _python_runtime(ctx):
    runtime = _runtime_info(ctx.attr.interpreter[InterpreterInfo])
    return [
        DefaultInfo(files = runtime.files, runfiles = ctx.runfiles(transitive_files = runtime.files)),
        runtime,
        platform_common.ToolchainInfo(py2_runtime = None, py3_runtime = runtime),
        platform_common.TemplateVariableInfo({"PYTHON3": runtime.interpreter.path, "PYTHON3_ROOTPATH": runtime.interpreter.short_path}),
    ]

python_runtime = rule(
    implementation = _python_runtime,
    doc = "A Python, as a toolchain. In `toolchains`, it defines `$(PYTHON3)` and `$(PYTHON3_ROOTPATH)`.",
    attrs = CHOSEN_INTERPRETER_ATTRS,
)
