"""`pybuild compdb`, read by the compiler and by a real clangd."""

import json
import subprocess

FILES = {
    "p/BUILD": """
        load("@pybuild//rules:defs.bzl", "opencl_bc_lib")
        genrule(name = "config", outs = ["config.h"], cmd = "echo '#define SIZE 4' > $@")
        genrule(name = "table", outs = ["table.c"], cmd = "echo 'int table[2];' > $@")
        cc_library(name = "c", srcs = ["a b.c", "table.c"], hdrs = ["config.h"], defines = ["NAME=7"])
        cc_library(name = "cxx", srcs = ["v.cc"], deps = [":c"])
        opencl_bc_lib(name = "cl", srcs = ["k.cl", "config.h"])
    """,
    "p/a b.c": '#include <stdio.h>\n#include "p/config.h"\nint f(void) { return putchar(SIZE + NAME); }\n',
    "p/v.cc": '#include <utility>\n#include "p/config.h"\nstd::pair<int, int> p(SIZE, NAME);\n',
    "p/k.cl": '#include "p/config.h"\nfloat g(global float *x) { return sqrt(x[get_local_id(SIZE)]); }\n',
}


def test_every_entry_runs_and_clangd_accepts_it(workspace):
    workspace.share_cache().write(FILES).pybuild("compdb")
    assert not list(workspace.output("p").rglob("*.o"))
    entries = json.loads((workspace.root / "compile_commands.json").read_text())
    assert sorted(entry["file"].rpartition("/")[2] for entry in entries) == [
        "a b.c",
        "k.cl",
        "table.c",
        "v.cc",
    ]
    for entry in entries:
        subprocess.run(entry["arguments"], cwd=entry["directory"], check=True)
    for name in ("a b.c", "v.cc", "k.cl"):
        command = ["clangd-16", f"--check={workspace.root}/p/{name}", "--check-locations=false"]
        checked = subprocess.run(command, capture_output=True, text=True, env=workspace.env)
        assert "Compile command from CDB" in checked.stderr and ", 0 errors" in checked.stderr, checked.stderr
    assert not list(workspace.output("p").rglob("*.o"))


def test_a_broken_package_spoils_nothing_with_keep_going(workspace):
    workspace.share_cache().write(FILES | {"bad/BUILD": "oops("}).pybuild("compdb", code=1)
    assert not (workspace.root / "compile_commands.json").exists()
    workspace.pybuild("compdb", "-k", "-c", "opt", "--output=other.json", code=1)
    entries = json.loads((workspace.root / "other.json").read_text())
    assert len(entries) == 4 and "-O2" in next(e for e in entries if e["file"].endswith(".cc"))["arguments"]


def test_the_database_of_another_build_is_not_overwritten(workspace):
    workspace.write({"BUILD": 'filegroup(name = "f")', "cmake/compile_commands.json": "CMake's"})
    (workspace.root / "compile_commands.json").symlink_to("cmake/compile_commands.json")
    workspace.pybuild("compdb")
    assert json.loads((workspace.root / "compile_commands.json").read_text()) == []
    assert (workspace.root / "cmake/compile_commands.json").read_text() == "CMake's"
