"""A conda repository's programs, and its libraries whose names the toolchain has too."""

import subprocess
import zipfile

import pytest
from packages.conftest import channels, index, make_user  # noqa: F401
from packages.test_lock import RULE

BUILD = """
load("@pybuild//rules:defs.bzl", "release")
load("@rules_python//python:packaging.bzl", "py_wheel")
cc_binary(name = "app", srcs = ["app.cc"], deps = [":in_the_same_folder", "@deps//packer"])
cc_binary(name = "plain", srcs = ["plain.cc"], deps = ["@deps//plain"])
cc_binary(name = "libuser.so", srcs = ["user.c"], deps = ["@deps//packer"], linkshared = True)
release(name = "kit", programs = [":app", ":other", "@deps//bin:hello"])
release(name = "bare", files = {"@deps//bin:hello": "bin/"})
py_wheel(name = "wheel", distribution = "user", version = "1", deps = ["libuser.so"])

cc_import(name = "toolchains", shared_library = "@llvm//:libzstd")
cc_import(name = "in_the_same_folder", shared_library = "@llvm//:libz")
cc_binary(name = "other", srcs = ["other.c"], deps = [":toolchains"])
"""
FILES = {
    # Throwing calls libstdc++, and the package's is empty.
    "app.cc": """
        #include <cstdio>
        extern "C" int ZSTD_versionNumber();
        int main() { try { throw ZSTD_versionNumber(); } catch (int n) { std::printf("%d", n); } }
    """,
    "plain.cc": 'extern "C" int plain();\nint main() { try { throw plain(); } catch (int n) { return n; } }',
    "user.c": "int ZSTD_versionNumber(void);\nint user(void) { return ZSTD_versionNumber(); }",
    "other.c": "int ZSTD_versionNumber(void);\nint main(void) { return ZSTD_versionNumber() == 7; }",
}


@pytest.fixture
def user(make_user, channels, tmp_path):  # noqa: F811
    def library(soname, source):
        command = ["gcc", "-shared", f"-Wl,-soname,{soname}", "-o", tmp_path / soname, "-xc", "-"]
        subprocess.run(command, input=source.encode(), check=True)
        return dict.fromkeys([f"lib/{soname}", f"lib/{soname[:-2]}"], (tmp_path / soname).read_bytes())

    hello = {"bin/hello": '#!/bin/sh\ncat "$CONDA_PREFIX/share/hello.txt"\n', "share/hello.txt": "hello"}
    zstd = library("libzstd.so.1", 'int ZSTD_versionNumber(void) { return 7; } char mark[] = "of packer";')
    channels.add("libstdcxx", files=library("libstdc++.so.6", ""))
    channels.add("packer", files=zstd | hello, depends=["libstdcxx"])
    channels.add("plain", files=library("libplain.so.1", "int plain(void) { return 0; }"))
    workspace = make_user(toolchains=("llvm", "python", "auditwheel", "patchelf"))
    module = RULE + 'conda_repository(name = "deps", packages = ["packer", "plain"])'
    workspace.write({"MODULE.bazel": module, "BUILD": BUILD, **FILES}).pybuild("lock")
    return workspace


def test_only_the_cxx_runtime_is_the_toolchains(user, elsewhere, files_in):
    assert user.pybuild("run", ":app").out == "7"
    user.pybuild("run", ":plain")
    kit = elsewhere.world / "kit"
    user.pybuild("install", ":kit", "--prefix", kit)
    assert [elsewhere(kit / "bin" / name) for name in ("app", "other", "hello")] == ["7", "", "hello"]
    copies = [name for name in files_in(kit / "lib") if not (kit / "lib" / name).is_symlink()]
    assert [name for name in copies if "libstdc++" in name] == ["kit-runtime/llvm/libstdc++.so.6"]

    user.build(":wheel")
    with zipfile.ZipFile(*user.output("").glob("user-*.whl")) as wheel:
        (shipped,) = (name for name in wheel.namelist() if name.startswith("user.libs/"))
        assert b"of packer" in wheel.read(shipped)


def test_a_conda_program_is_shipped_only_with_its_repository(user, elsewhere):
    assert "WARNING" not in user.pybuild("install", "@deps//bin:hello", "--prefix", elsewhere.world).err
    assert elsewhere("bin/hello") == "hello"
    assert "bin/hello would be a conda program without its repository" in user.fails(":bare")
