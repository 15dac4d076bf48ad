"""What a conda_repository gives its dependents."""

import re
import shutil
import subprocess

import pytest
from harness import CHECKOUT
from packages.indexes import PLACEHOLDER
from packages.test_lock import RULE, ask

from pybuild.store.removal import remove

RECORDING = """
    genrule(
        name = "g",
        outs = ["o"],
        cmd = "($(location @deps//bin:script) && $(location @deps//bin:program)) >$@",
        tools = ["@deps//bin:script", "@deps//bin:program"],
    )
    PROGRAM = "@deps//bin:program"
    sh_test(name = "t", srcs = ["t.sh"], data = [PROGRAM], args = ["$(rootpath %s)" % PROGRAM])
"""


@pytest.fixture
def recording(user, channels, tmp_path):
    """A script and a program, each of which reads a file by the prefix that it was built in."""
    source = f'#include <unistd.h>\nint main() {{ execlp("cat", "cat", "{PLACEHOLDER}/share/word", NULL); }}'
    subprocess.run(["gcc", "-xc", "-", "-o", tmp_path / "program"], input=source, text=True, check=True)
    programs = {
        "bin/script": f"#!/bin/sh\ncat '{PLACEHOLDER}/share/word'",
        "bin/program": (tmp_path / "program").read_bytes(),
    }
    channels.add("app", files=programs | {"share/word": "found."})
    ask(user, "app").write({"BUILD": RECORDING, "t.sh": '#!/bin/sh\n[ "$($1)" = found. ]'}).pybuild("lock")
    return user


@pytest.mark.parametrize("way", ["sandbox", "plain", "local", "remote"])
def test_a_package_finds_its_own_prefix(recording, request, way):
    flags = request.getfixturevalue("executor") if way == "remote" else []
    flags = ["--spawn_strategy=local"] if way == "local" else flags
    result = recording.test("//...", *flags, env={"PYBUILD_SANDBOX": "plain"} if way == "plain" else {})
    assert recording.read("o") == "found.found."
    assert {entry["runner"] for entry in result.actions} == {"sandbox" if way == "plain" else way}


def test_it_does_so_from_any_folder_and_after_the_cache_has_moved(recording, make_user):
    command = "p=$$PWD/$(location @deps//bin:program); (cd / && $$p) >$@"
    build = f'genrule(name = "g", outs = ["o"], cmd = "{command}", tools = ["@deps//bin:program"])'
    recording.write({"BUILD": build}).build()
    assert recording.pybuild("run", "@deps//bin:program").out == "found."

    moved = make_user("clone", "other_home")
    remove(str(moved.store))
    recording.store.rename(moved.store)
    shutil.copytree(recording.root, moved.root, symlinks=True, dirs_exist_ok=True)
    assert moved.pybuild("run", "@deps//bin:program").out == "found."


def test_another_user_gets_cache_hits_and_fetch_is_enough_to_work_offline(
    recording, make_user, channels, tmp_path
):
    cache = f"--disk_cache={tmp_path / 'shared'}"
    assert recording.test("//...", cache).ran
    other = make_user("clone", "other_home")
    shutil.copytree(
        recording.root, other.root, ignore=shutil.ignore_patterns("pybuild-[bot]*"), dirs_exist_ok=True
    )
    other.pybuild("fetch", "//...")
    shutil.rmtree(channels.folder)
    other.restart()
    assert other.test("//...", cache).ran == []
    assert other.test("//...", "--nocache_test_results").ran == ["//:t"]


def test_a_file_with_other_bytes_leaves_nothing(user, channels):
    archive = channels.add("app")
    ask(user, "app").pybuild("lock")
    good = archive.read_bytes()
    archive.write_bytes(good[:-9])
    assert "the checksum is" in user.build(code=None).err
    assert not [path for path in user.store.glob("*/*") if path.parent.name in ("packages", "partial")]
    archive.write_bytes(good)
    user.build()


def test_what_a_toolchain_leaves_out_of_a_package_is_there(user, channels):
    channels.add("app", files={"lib/libLLVMCore.a": "archive", "share/x": ""})
    ask(user, "app").pybuild("lock")
    user.build()
    (unpacked,) = (user.store / "packages").iterdir()
    (unpacked / "lib").chmod(0o755)
    (unpacked / "lib/libLLVMCore.a").unlink()
    build = 'genrule(name = "g", srcs = ["@again//:lib/libLLVMCore.a"], outs = ["o"], cmd = "cp $< $@")'
    user.write(
        {"MODULE.bazel": RULE + 'conda_repository(name = "again", packages = ["app"])', "BUILD": build}
    )
    user.pybuild("lock")
    user.build()
    assert user.read("o") == "archive"


def test_packages_of_conda_forge(workspace):
    """A library with dependencies, programs that record their prefix, and a compiled Python module."""
    shutil.copy(CHECKOUT / "tests/packages/data/pybuild-lock-1.json", workspace.root / "pybuild-lock.json")
    workspace.share_cache().write(
        {
            "MODULE.bazel": RULE
            + 'conda_repository(name = "deps", packages = ["bison", "fmt", "jq >=1.7", "libpng", "pyyaml"])',
            "BUILD": """
                cc_test(name = "cc", srcs = ["cc.cc"], deps = ["@deps//fmt", "@deps//libpng"])
                py_test(name = "py", srcs = ["py.py"], deps = ["@deps//pyyaml"], data = [":cc"])
                JQ = "@deps//bin:jq"
                genrule(name = "s", outs = ["sum.txt"], cmd = "$(location %s) -n 1+2 >$@" % JQ, tools = [JQ])
                genrule(
                    name = "parser",
                    srcs = ["parser.y"],
                    outs = ["parser.c"],
                    cmd = "$(location @deps//bin:bison) $< -o $@",
                    tools = ["@deps//bin:bison"],
                )
            """,
            "cc.cc": """
                #include <fmt/base.h>
                #include <png.h>
                int main() { fmt::print("{}", 1); return png_access_version_number() != PNG_LIBPNG_VER; }
            """,
            "py.py": "import yaml\nassert yaml.load('a: 1', yaml.CLoader) == {'a': 1}",
            "parser.y": "%%\nstart: 'a';",
        }
    )
    workspace.test("//...", "--test_output=errors")
    assert workspace.read("sum.txt") == "3\n"
    assert "yyparse" in workspace.read("parser.c")
    assert "@deps//fmt:fmt" in workspace.pybuild("query", "@deps//...").out
    assert "did you mean 'fmt'" in workspace.fails("@deps//fmtt")


def test_a_wheel_names_the_python_packages_that_it_leaves_out(make_user, channels):
    user = make_user(toolchains=("python", "auditwheel", "patchelf"))
    site = "lib/python3.12/site-packages"
    channels.add("py-known", files={f"{site}/known.py": "", f"{site}/Known_Name-1.0.dist-info/METADATA": ""})
    channels.add("nameless", files={f"{site}/nameless.py": ""})
    channels.add("plain")
    build = """
        load("@rules_python//python:packaging.bzl", "py_package", "py_wheel")
        py_library(name = "inner", deps = ["@deps//py-known", "@deps//nameless", "@deps//plain"])
        py_library(name = "lib", srcs = ["lib.py"], deps = [":inner"])
        py_package(name = "files", deps = [":lib"])
        py_wheel(name = "forgets", distribution = "a", version = "1", deps = [":files"])
        py_wheel(name = "asks", distribution = "b", version = "1", deps = [":lib"],
                 requires = ["known.name >=1", "nameless"])
    """
    ask(user, "py-known", "nameless", "plain").write({"BUILD": build, "lib.py": ""}).pybuild("lock")
    for _ in ("built", "from the disk cache"):
        user.pybuild("clean")
        found = re.findall(r"WARNING: (.*), and neither holds nor requires it: (.*)", user.build().err)
        assert sorted(found) == [
            ("//:forgets needs @deps//nameless", "pip has no name for it"),
            ("//:forgets needs @deps//py-known", 'add "known-name" to requires'),
        ]
