"""Conda packages and wheels in what is shipped: Python's environments, and licences."""

import re
import subprocess
import zipfile

import pytest
from packages.conftest import channels, index, make_user  # noqa: F401
from packages.indexes import PLACEHOLDER
from packages.test_lock import RULE

SITE = "lib/python3.12/site-packages"
MODULE = RULE + """
conda_repository(name = "deps", packages = ["counter", "unused"])
pip = use_extension("@rules_python//python/extensions:pip.bzl", "pip")
pip.parse(hub_name = "pypi", python_version = "3.12", requirements_lock = "//:requirements.txt")
use_repo(pip, "pypi")
"""  # fmt: skip
BUILD = """
load("@pybuild//rules:defs.bzl", "release")
load("@rules_python//python:packaging.bzl", "py_wheel")
cc_library(name = "middle", srcs = ["middle.c"], deps = ["@deps//counter"])
py_extension(name = "native", srcs = ["native.c"], deps = [":middle"], linkstatic = False)
py_library(name = "tables", data = ["@pypi//tables"])
py_binary(name = "app", srcs = ["app.py"], deps = [":native", ":tables", "@deps//counter", "@pypi//plain"])
release(name = "kit", programs = [":app"])

cc_binary(name = "libuser.so", srcs = ["middle.c"], deps = ["@deps//counter", "@pypi//plain"],
          linkshared = True)
[py_wheel(name = name, distribution = name, version = "1", deps = ["libuser.so"], extra_distinfo_files = more)
 for name, more in [("without", {}), ("given", {"app.py": "licenses/counter/TERMS"})]]
"""
FILES = {
    "middle.c": "int count(void);\nint middle(void) { return count(); }\n",
    "native.c": """
        #include <Python.h>
        int middle(void);
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "native"};
        PyMODINIT_FUNC PyInit_native(void) { middle(); return PyModule_Create(&module); }
    """,
    # Each copy of the library would count for itself.
    "app.py": """
        import ctypes, sys, counter, native, plain
        print(counter.HOME == sys.prefix, ctypes.CDLL(f"{sys.prefix}/lib/libcounter.so").count())
    """,
}


@pytest.fixture
def user(make_user, channels, index, tmp_path):  # noqa: F811
    library, source = tmp_path / "libcounter.so", b"int count(void) { static int n; return ++n; }"
    subprocess.run(
        ["gcc", "-shared", "-Wl,-soname,libcounter.so", "-o", library, "-xc", "-"], input=source, check=True
    )
    files = {"lib/libcounter.so": library.read_bytes(), f"{SITE}/counter.py": f'HOME = "{PLACEHOLDER}"'}
    channels.add("counter", files=files)
    channels.add("unused")
    requirements = index.wheel("plain", files={"plain.py": "", "plain-1.0.dist-info/LICENSE.txt": "terms"})
    workspace = make_user(toolchains=("llvm", "python", "auditwheel", "patchelf"))
    workspace.write({"MODULE.bazel": MODULE, "BUILD": BUILD, **FILES})
    workspace.write({"requirements.txt": requirements + index.wheel("tables")}).pybuild("lock")
    return workspace


def test_a_program_has_each_package_once_and_knows_its_folder(user, elsewhere, files_in):
    user.pybuild("install", ":kit", "--prefix=/opt/kit", env={"DESTDIR": str(elsewhere.world)})
    kit = elsewhere.world / "opt/kit"
    names = [name.rpartition("/")[2] for name in files_in(kit) if not (kit / name).is_symlink()]
    counts = {"libcounter.so": 1, "plain.py": 1, "tables.py": 1, "unused.txt": 0}
    assert {name: names.count(name) for name in counts} == counts
    (module,) = kit.glob(f"bin/app.runfiles/*/{SITE}/counter.py")
    assert module.read_text() == f'HOME = "/{module.parents[3].relative_to(elsewhere.world)}"'
    assert elsewhere(kit / "bin/app") == "True 2\n"


def test_a_licence_that_is_not_found_is_named_until_it_is_given(user):
    (warning,) = re.findall("WARNING: (.*)", user.build(":without", ":given").err)
    assert re.match(r"//:without ships .*libcounter.so, and the licence of counter was not found", warning)
    (wheel,) = user.output("").glob("without-*.whl")
    assert zipfile.ZipFile(wheel).read("without-1.dist-info/licenses/plain-1.0/LICENSE.txt") == b"terms"
