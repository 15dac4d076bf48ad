"""An LLVM with only static libraries and no clang, as a folder and as an archive. Its files are Debian's."""

import hashlib
import tarfile
from pathlib import Path

import pytest

DEBIAN = Path("/usr/lib/llvm-16")
PARTS = ["bin/llvm-tblgen", "lib/cmake/llvm", "lib/libLLVMSupport.a", "lib/libLLVMDemangle.a"]
PARTS += ["include/llvm-c", *(f"include/llvm/{name}" for name in ("ADT", "Config", "Demangle", "Support"))]
USER = {
    "BUILD": 'cc_binary(name = "hex", srcs = ["hex.cc"], deps = ["@llvm//:LLVMSupport"])',
    "hex.cc": """
        #include "llvm/Config/llvm-config.h"
        #include "llvm/Support/raw_ostream.h"
        int main() { llvm::outs().write_hex(LLVM_VERSION_MAJOR) << " by clang " << __clang_major__; }
    """,
}
EXTENSION = 'llvm = use_extension("@pybuild//rules:extensions.bzl", "llvm")\n'


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("llvm") / "llvm.tar"
    with tarfile.open(path, "w", dereference=True) as packed:
        for part in PARTS:
            packed.add(DEBIAN / part, f"top/{part}")
    return path


def naming(archive, **changes):
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    attributes = {"url": archive.as_uri(), "sha256": digest, "strip_prefix": "top"} | changes
    listed = ", ".join(f"{name} = {value!r}" for name, value in attributes.items())
    return USER | {"MODULE.bazel": f"{EXTENSION}llvm.archive({listed})\n"}


def test_a_folder(workspace, archive, tmp_path):
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path)
    flag = f"--llvm={tmp_path}/top"
    assert workspace.write(USER).pybuild("run", "//:hex", flag).out == "10 by clang 21"
    assert b"libLLVM" not in workspace.output("hex").read_bytes()

    (tmp_path / "top/lib/libLLVMSupport.a").unlink()
    assert "undefined symbol: llvm::outs()" in workspace.fails("//:hex", flag)


def test_an_archive_is_shared_between_clones(make_workspace, archive):
    first, second = (make_workspace(name).write(naming(archive)) for name in ("first", "second"))
    assert first.pybuild("run", "//:hex").out == "10 by clang 21"
    assert second.build("//:hex").actions == []
    assert second.pybuild("run", "//:hex", f"--llvm={DEBIAN}").out == "10 by clang 16"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sha256": ""}, "needs 'sha256' or 'integrity'"),
        ({"strip_prefix": ""}, "strip_prefix must name the folder that holds bin/"),
        ({"strip_prefx": "top"}, "did you mean 'strip_prefix'"),
    ],
)
def test_a_mistake_in_the_tag_is_shown_there(workspace, archive, changes, message):
    said = workspace.write(naming(archive, **changes)).fails("//:hex")
    assert message in said and "MODULE.bazel:2" in said


def test_all_of_its_libraries_link_as_one(workspace, tmp_path):
    (tmp_path / "static/lib").mkdir(parents=True)
    for part in [DEBIAN / "include", DEBIAN / "lib/cmake", *DEBIAN.glob("lib/libLLVM*.a")]:
        (tmp_path / "static" / part.relative_to(DEBIAN)).symlink_to(part)
    workspace.write({
        "BUILD": 'cc_test(name = "targets", srcs = ["targets.c"], deps = ["@llvm//:LLVM"])',
        "targets.c": """
            #include "llvm-c/TargetMachine.h"
            int main(void) {
              LLVMInitializeAllTargetInfos();
              LLVMInitializeAllTargets();
              return !LLVMGetTargetFromName("amdgcn");
            }
        """,
    })  # fmt: skip
    assert "1 passed" in workspace.test("//:targets", f"--llvm={tmp_path}/static").err


def test_the_borrowed_clang_is_given_no_plugin(workspace, tmp_path):
    build = """
        load("@pybuild//rules:defs.bzl", "llvm_plugin", "opencl_bc_lib")
        llvm_plugin(name = "Pass", srcs = ["hex.cc"], deps = ["@llvm//:LLVM"])
        opencl_bc_lib(name = "math", srcs = ["math.cl"], plugins = [":Pass"])
    """
    for part in ("include", "lib", "bin/llvm-as", "bin/llvm-dis", "bin/llvm-link", "bin/opt"):
        (tmp_path / "own" / part).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "own" / part).symlink_to(DEBIAN / part)
    said = workspace.write(USER | {"BUILD": build, "math.cl": ""}).fails("//:math", f"--llvm={tmp_path}/own")
    assert "cannot load its plugins" in said


def test_lit_does_not_take_the_systems_opt_for_one_that_it_lacks(workspace, archive):
    build = 'load("@pybuild//rules:defs.bzl", "lit_test")\nlit_test(name = "t", src = "t.ll")'
    workspace.write(naming(archive) | {"BUILD": build, "t.ll": "; RUN: opt --version\n"})
    failed = workspace.test("//:t", "--test_output=errors", code=3)
    assert "the LLVM in use has no opt" in failed.out + failed.err
