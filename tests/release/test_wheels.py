"""py_wheel and py_package, as pip and auditwheel see their wheels."""

import email
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
from harness import CHECKOUT, OUTPUTS
from packaging.version import Version

LOAD = """
load("@pybuild//rules:defs.bzl", "py_extension")
load("@rules_python//python:packaging.bzl", "py_package", "py_wheel")
"""
NATIVE = {
    "BUILD": LOAD + """
py_package(name = "files", packages = ["src.demo"], deps = ["//src/demo"])
py_wheel(name = "wheel", distribution = "Demo-Kit", version = "1.0", deps = [":files"],
         strip_path_prefixes = ["src"], console_scripts = {"demo": "demo:main"}, compress = False)
py_wheel(name = "old", distribution = "old", version = "1", deps = [":files"], platform = "manylinux1_x86_64")
py_wheel(name = "other", distribution = "other", version = "1", deps = [":files"], platform = "win_amd64")
""",
    "core/BUILD": """
        cc_library(name = "core", srcs = ["core.cc"], visibility = ["//visibility:public"])
        cc_shared_library(name = "shared", deps = [":core"], visibility = ["//visibility:public"])
    """,
    # A stream uses the locale's tables, which two libstdc++ in one process must not share.
    "core/core.cc": """
        #include <iostream>
        #include <sstream>
        extern "C" int parse(const char *text) {
          std::stringstream stream(text);
          double number;
          stream >> number;
          std::wostringstream() << number;
          try { throw std::runtime_error(text); } catch (std::exception &) { return number * 2; }
        }
    """,
    "src/demo/BUILD": LOAD + """
py_extension(name = "_native", srcs = ["native.c"], deps = ["//core"], dynamic_deps = ["//core:shared"])
py_library(name = "demo", srcs = ["__init__.py"], deps = [":_native"], visibility = ["//visibility:public"])
""",
    "src/demo/__init__.py": "from ._native import answer\ndef main(): print(answer())\n",
    "src/demo/native.c": """
        #include <Python.h>
        int parse(const char *);
        static PyObject *answer(PyObject *self, PyObject *none) { return PyLong_FromLong(parse("21.25")); }
        static PyMethodDef methods[] = {{"answer", answer, METH_NOARGS, 0}, {0}};
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_native", 0, -1, methods};
        PyMODINIT_FUNC PyInit__native(void) { return PyModule_Create(&module); }
    """,
}  # fmt: skip


def install(workspace, elsewhere, wheel):
    """Into the environment `env`, whose Python 3.12 is a copy of the pinned one, less its libstdc++."""
    pinned = workspace.pybuild("toolchain", "fetch", "python").out.split(maxsplit=1)[1].strip()
    shutil.copytree(
        pinned,
        elsewhere.world / "python",
        symlinks=True,
        ignore=shutil.ignore_patterns("libstdc++*", "include"),
    )
    elsewhere("python/bin/python3", "-m", "venv", "--without-pip", "env")
    pip = [sys.executable, "-m", "pip", "--python", elsewhere.world / "env/bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-index", "--no-compile", wheel], check=True)


def test_a_wheel_with_an_extension_installs_imports_and_has_a_true_tag(workspace, elsewhere):
    workspace.share_cache().write(NATIVE).build("//:wheel.dist", "-c", "opt")
    (built,) = workspace.output("wheel_dist").iterdir()
    assert built.name == "demo_kit-1.0-cp312-cp312-manylinux_2_28_x86_64.whl"
    wheel = shutil.copy(built, elsewhere.world)
    names = [re.sub("-[0-9a-f]{8}", "", name) for name in zipfile.ZipFile(wheel).namelist()]
    assert names[:4] == [
        "demo/__init__.py",
        "demo/_native.so",
        "demo_kit.libs/libshared.so",
        "demo_kit.libs/libstdc++.so.6",
    ]
    assert any(re.fullmatch(r".*\.dist-info/licenses/libstdcxx-.*/RUNTIME.*", name) for name in names)
    with tarfile.open(workspace.output(built.stem + ".debug.tar.gz")) as debug:
        assert [re.sub("-[0-9a-f]{8}", "", each.name) for each in debug if each.isfile()] == [
            "demo/.debug/_native.so.debug",
            "demo_kit.libs/.debug/libshared.so.debug",
        ]
    assert b".symtab" not in zipfile.ZipFile(wheel).read("demo/_native.so")

    audit = subprocess.run(
        [sys.executable, "-m", "auditwheel", "show", wheel], capture_output=True, text=True
    )
    verdict = re.search(r'platform tag: "manylinux_2_(\d+)_x86_64"', " ".join(audit.stdout.split()))
    assert verdict and int(verdict[1]) <= 28, audit.stdout + audit.stderr

    install(workspace, elsewhere, wheel)
    assert elsewhere("env/bin/demo") == "42\n"
    for mode in ("RTLD_LOCAL", "RTLD_GLOBAL"):
        first = f"import ctypes; ctypes.CDLL('libstdc++.so.6', ctypes.{mode}); import demo; demo.main()"
        assert elsewhere("env/bin/python", "-c", first) == "42\n"

    assert re.search(
        r"manylinux1_x86_64 is not true, since .* needs GLIBC_", workspace.fails("//:old", "-c", "opt")
    )
    assert "'win_amd64' is not true" in workspace.fails("//:other", "-c", "opt")


def test_an_extension_is_known_by_what_it_exports(workspace):
    workspace.share_cache().write({
        "BUILD": LOAD + """
py_extension(name = "libcalc", srcs = ["calc.c"])
genrule(name = "copy", srcs = [":libcalc"], outs = ["p/libcalc.so"], cmd = "cp $< $@")
cc_binary(name = "kernels.so", srcs = ["kernels.c"], linkshared = True)
cc_binary(name = "libbare.so", srcs = ["bare.c"], linkshared = True)
py_extension(name = "embeds", srcs = ["kernels.c"])
[py_wheel(name = "w_" + name, distribution = name, version = "1", deps = [dep], compress = False, **more)
 for name, dep, more in [
    ("named_lib", ":libcalc", {}),
    ("copied", ":p/libcalc.so", {}),
    ("ctypes", ":kernels.so", {}),
    ("embeds", ":embeds", {}),
    ("told", ":libbare.so", {"python_tag": "cp312", "abi": "cp312"}),
    ("untold", ":libbare.so", {"tags": ["manual"]}),
]]
""",
        "calc.c": "#include <Python.h>\nPyMODINIT_FUNC PyInit_libcalc(void) { return 0; }",
        "kernels.c": "void *PyInit_other(void) { return 0; }",
        "bare.c": "void *PyModExport_libbare(void) { return 0; }",
    })  # fmt: skip
    (warning,) = re.findall("WARNING: (.*)", workspace.build().err)
    assert warning.startswith("//:w_embeds is tagged cp312") and "it has none" in warning
    assert sorted(path.name.rpartition("-")[0] for path in workspace.output("").glob("*.whl")) == [
        "copied-1-cp312-cp312",
        "ctypes-1-py3-none",
        "embeds-1-cp312-cp312",
        "named_lib-1-cp312-cp312",
        "told-1-cp312-cp312",
    ]
    error = workspace.fails("//:w_untold")
    assert "libbare.so is an extension module" in error and 'abi = "cp312"' in error


def test_a_dialects_wheel_works_without_the_build(workspace, elsewhere):
    shutil.copytree(CHECKOUT / "examples/mlir_python", workspace.root, ignore=OUTPUTS, dirs_exist_ok=True)
    with open(workspace.root / "python/BUILD", "a") as build:
        build.write("""
py_wheel(name = "quick", distribution = "quick", version = "1", deps = [":calc_mlir"], compress = False,
         strip_path_prefixes = ["python"], extra_requires = {"arrays": ["numpy"]}, tags = ["no-cache"])
""")
    said = workspace.share_cache().build("//python:quick").err
    assert re.findall(r"needs (\S+), and neither", said) == ["@deps//pyyaml"]
    install(workspace, elsewhere, workspace.output("python/quick-1-cp312-cp312-manylinux_2_28_x86_64.whl"))
    code = """if True:
        from calc_mlir import ir
        text = "func.func @f(%x: f32) { %y = calc.round up %x : f32  calc.done %y : f32 }"
        module = ir.Module.parse(text, ir.Context())
        print(*(type(each).__name__ for each in module.body.operations[0].entry_block))
    """
    assert elsewhere("env/bin/python", "-c", code) == "RoundOp DoneOp\n"


def test_a_pure_wheel_has_its_metadata_and_the_same_bytes_anywhere(make_workspace, tmp_path):
    files = {
        "BUILD": LOAD + r"""
py_library(name = "lib", srcs = ["pure/__init__.py"], data = ["pure/a,b.txt"], deps = [":apart"])
py_library(name = "apart", srcs = ["purely.py"])
py_package(name = "files", packages = ["pure"], deps = [":lib"])
py_wheel(
    name = "wheel", distribution = "pure", version = "$(V)", deps = [":files"],
    summary = "Ünïcode", author = "A", license = "Two\nLines: here", python_requires = ">=3.9",
    description_file = "README.md", requires_file = "requirements.txt",
    extra_requires = {"GPU_x": ["cupy ; os_name == 'posix' or os_name == 'nt'"]},
    project_urls = {"Source": "https://example.invalid"}, classifiers = ["Private :: Do Not Upload"],
    entry_points = {"plugins": ["p = pure:p"]}, extra_distinfo_files = {"README.md": "NOTICE"},
    data_files = {"run.sh": "scripts/run"},
)
""",
        "pure/__init__.py": "",
        "pure/a,b.txt": "",
        "purely.py": "",
        "run.sh": "#!/bin/sh\n",
        "README.md": b"\xef\xbb\xbf# Title\r\n",
        "requirements.txt": b"\xef\xbb\xbf# why\r\nnumpy>=1  # arrays\r\n\r\nrich",
    }  # fmt: skip
    made = []
    for name in ("one", "another"):
        workspace = make_workspace(name, home=f"{name}-home").write(files)
        assert "//:wheel" in workspace.build("//:wheel", "--define=V=2.0-RC.1").ran
        made.append(workspace.output("pure-2.0rc1-py3-none-any.whl"))
    assert made[0].read_bytes() == made[1].read_bytes()
    target = tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "-t", target, made[0]],
        check=True,
    )
    assert [(target / name).exists() for name in ("pure/a,b.txt", "bin/run", "purely.py")] == [
        True,
        True,
        False,
    ]
    metadata = email.message_from_string((target / "pure-2.0rc1.dist-info/METADATA").read_text())
    assert (metadata["Summary"], metadata["Lines"], metadata.get_payload()) == ("Ünïcode", None, "# Title\n")
    assert metadata["Description-Content-Type"] == "text/markdown"
    assert metadata.get_all("Requires-Dist") == [
        "numpy>=1",
        "rich",
        'cupy; (os_name == "posix" or os_name == "nt") and extra == "gpu-x"',
    ]
    assert (target / "pure-2.0rc1.dist-info/entry_points.txt").read_text() == "[plugins]\np = pure:p\n"


def test_versions_are_spelled_as_pep_440_prefers(workspace):
    versions = [
        "v01.20",
        "1!2.0-1",
        "0!1a",
        "1.0.alpha.2-post_3dev",
        "1-Preview4+Ubuntu-01_a",
        "1rc.dev1",
        "1.r",
    ]
    load = 'load("@pybuild//rules/release:wheel_name.bzl", "normalize_version")\n'
    workspace.write(
        {"BUILD": f"{load}[print(normalize_version(v)) for v in {versions}]\nfilegroup(name = 'f')"}
    )
    assert workspace.build().printed == [str(Version(version)) for version in versions]


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('version = "1.{BUILD_TIMESTAMP}"', "wheels are not stamped"),
        ('version = "1..2"', "'1..2' is not a version"),
        ('version = "1", requires = ["a b"]', "'a b' is not a requirement"),
        ('version = "1", python_requires = "three"', "requires-python"),
        ('version = "1", data_files = {"BUILD": "etc/x"}', "data_files: 'etc/x' must be in one of"),
        ('version = "1", deps = ["tool"]', "'any' is not true, since tool is code for Linux"),
    ],
)
def test_mistakes_are_named(workspace, attributes, message):
    workspace.write({"BUILD": f'{LOAD}py_wheel(name = "w", distribution = "w", {attributes})'})
    shutil.copy("/bin/true", workspace.root / "tool")
    assert message in workspace.fails("//:w")
