"""`pybuild install` of single targets."""

import os
import shutil

import pytest
from harness import CHECKOUT
from packages.test_lock import RULE

PROGRAMS = {
    "BUILD": """
        cc_library(name = "rt", srcs = ["rt.cc"], hdrs = ["inc/rt.h"], includes = ["inc"])
        cc_shared_library(name = "so", deps = [":rt"], shared_lib_name = "librt_demo.so.1.2",
                          user_link_flags = ["-Wl,-soname,librt_demo.so.1"])
        cc_binary(name = "static", srcs = ["tool.c"], deps = [":rt"])
        cc_binary(name = "each", srcs = ["tool.c"], deps = [":rt"], linkstatic = False)
        cc_shared_library(name = "plain", deps = [":rt"], shared_lib_name = "libplain.so.3")
        cc_binary(name = "tool", srcs = ["tool.c"], deps = [":rt"], dynamic_deps = [":plain"])
        sh_binary(name = "script", srcs = ["script.sh"], data = [":tool", "note.txt"],
                  deps = ["@bazel_tools//tools/bash/runfiles"])
        filegroup(name = "text", srcs = ["note.txt"])
        cc_test(name = "test", srcs = ["tool.c"], deps = [":rt"])
    """,
    "MODULE.bazel": 'module(name = "demo")',
    "inc/rt.h": "int answer(void);\n",
    "rt.cc": 'extern "C" int answer() { try { throw 42; } catch (int n) { return n; } }\n',
    "tool.c": '#include <stdio.h>\n#include <rt.h>\nint main(void) { printf("%d\\n", answer()); }\n',
    "note.txt": "noted\n",
    "script.sh": """#!/bin/bash
source "$0.runfiles/bazel_tools/tools/bash/runfiles/runfiles.bash"
"$(rlocation demo/tool)" && cat "$(rlocation demo/note.txt)"
""",
}


@pytest.fixture
def programs(workspace):
    return workspace.share_cache().write(PROGRAMS)


def test_programs_start_anywhere_and_bring_only_what_they_load(programs, elsewhere, tmp_path, files_in):
    said = programs.pybuild("install", "//...", "--prefix", tmp_path / "first").err
    prefix = (tmp_path / "first").rename(elsewhere.world / "moved here")
    for name in ("static", "each", "tool"):
        assert elsewhere(prefix / "bin" / name) == "42\n"
    assert elsewhere(prefix / "bin/script") == "42\nnoted\n"
    assert "moved here" in elsewhere("sh", "-c", 'ldd "$0" | grep stdc++', prefix / "bin/each")
    listed = sorted(
        line.partition("/first/")[2] for line in said.splitlines() if line.startswith("Installed")
    )
    assert [name for name in listed if not name.startswith("share/licenses/runtime/")] == [
        *(f"bin/{name}" for name in ("each", "script", "script.runfiles", "static", "tool")),
        "include/rt.h",
        *("lib/lib_Crt.so", "lib/libplain.so", "lib/libplain.so.3", "lib/librt.a"),
        *("lib/librt_demo.so", "lib/librt_demo.so.1", "lib/librt_demo.so.1.2"),
        *("lib/runtime/llvm/libgcc_s.so.1", "lib/runtime/llvm/libstdc++.so.6"),
    ]
    assert [name for name in files_in(prefix) if ".runfiles/" not in name] == [
        n for n in listed if "runfiles" not in n
    ]
    assert not any("clang" in name for name in files_in(prefix))
    assert os.readlink(prefix / "lib/librt_demo.so.1") == "librt_demo.so.1.2"
    assert (prefix / "include/rt.h").stat().st_mode & 0o777 == 0o644
    assert "[$ORIGIN/../lib/runtime/llvm:$ORIGIN/../lib]" in elsewhere("readelf", "-d", prefix / "bin/tool")


def test_a_python_program_brings_its_interpreter(workspace, elsewhere):
    workspace.write({
        "BUILD": 'py_binary(name = "say", srcs = ["say.py"])',
        "say.py": "import ssl, sys\nprint(sys.prefix)\n",
    }).pybuild("install", "//:say", "--prefix", elsewhere.world)  # fmt: skip
    assert elsewhere("bin/say") == f"{elsewhere.world}/bin/say.runfiles/python\n"


@pytest.mark.parametrize(("label", "reason"), [("text", "it has no program"), ("test", "only for tests")])
def test_a_named_target_that_installs_nothing_is_an_error(programs, tmp_path, label, reason):
    error = programs.pybuild("install", ":static", f":{label}", "--prefix", tmp_path / "p", code=1).err
    assert f"//:{label} installs nothing" in error
    assert reason in error
    assert not (tmp_path / "p").exists()


def test_destdir_single_files_and_output_groups(programs, tmp_path, files_in):
    two = 'genrule(name = "two", outs = ["a.bc", "b.bc"], cmd = "touch $(OUTS)")\nexports_files(["c.a"])'
    programs.write({"p/BUILD": two, "p/c.a": ""})
    staged = {"DESTDIR": str(tmp_path / "stage")}
    programs.pybuild("install", "//p:a.bc", "//p:c.a", "--prefix=/opt/x", env=staged)
    programs.pybuild("install", ":rt", "--output_groups=archive", "--prefix=/opt/x", env=staged)
    assert files_in(tmp_path / "stage") == ["opt/x/lib/a.bc", "opt/x/lib/c.a", "opt/x/lib/librt.a"]


def test_a_failed_install_changes_nothing_and_a_second_leaves_no_old_runfile(programs, tmp_path, files_in):
    prefix = tmp_path / "prefix"
    (prefix / "bin/tool").mkdir(parents=True)
    assert "a folder has that name" in programs.pybuild("install", ":tool", "--prefix", prefix, code=1).err
    assert files_in(prefix) == []
    (prefix / "bin/script.runfiles").mkdir()
    (prefix / "bin/script.runfiles/old").touch()
    programs.pybuild("install", ":script", "--prefix", prefix)
    assert sorted(os.listdir(prefix / "bin")) == ["script", "script.runfiles", "tool"]
    assert not (prefix / "bin/script.runfiles/old").exists()


def test_two_files_for_one_place_are_named(workspace, tmp_path):
    for name in "ab":
        workspace.write({
            f"{name}/BUILD": f"""
                genrule(name = "code", outs = ["x.bc"], cmd = "echo {name} > $@", tags = ["manual"])
                cc_library(name = "{name}", hdrs = ["x.h"], includes = ["."])
            """,
            f"{name}/x.h": name,
        })  # fmt: skip
    error = workspace.pybuild("install", "//a:code", "//b:code", "--prefix", tmp_path / "p", code=1).err
    assert "b/x.bc would be installed as lib/x.bc" in error
    assert (
        "headers of //b:b are left out"
        in workspace.pybuild("install", "//...", "--prefix", tmp_path / "p").err
    )


def test_a_program_brings_the_libraries_of_its_conda_packages(workspace, elsewhere, files_in):
    shutil.copy(CHECKOUT / "tests/packages/data/pybuild-lock-1.json", workspace.root / "pybuild-lock.json")
    workspace.share_cache().write({
        "MODULE.bazel": RULE
        + 'conda_repository(name = "deps", packages = ["bison", "fmt", "jq >=1.7", "libpng", "pyyaml"])',
        "BUILD": 'cc_binary(name = "app", srcs = ["app.c"], deps = ["@deps//libpng"])',
        "app.c": "#include <png.h>\nint main(void) { return png_access_version_number() != PNG_LIBPNG_VER; }",
    }).pybuild("install", "//:app", "--prefix", elsewhere.world)  # fmt: skip
    elsewhere("bin/app")
    assert files_in(elsewhere.world) == [
        "bin/app",
        *("lib/runtime/deps/libpng16.so.16", "lib/runtime/deps/libz.so.1"),
        *("share/licenses/runtime/libpng-1.6.59.txt", "share/licenses/runtime/libpng-1.6.59/LICENSE"),
        *("share/licenses/runtime/libzlib-1.3.2.txt", "share/licenses/runtime/libzlib-1.3.2/LICENSE"),
    ]
    licenses = elsewhere.world / "share/licenses/runtime"
    assert (licenses / "libzlib-1.3.2.txt").read_text() == "libzlib 1.3.2\nZlib\n"
    assert "Mark Adler" in (licenses / "libzlib-1.3.2/LICENSE").read_text()
