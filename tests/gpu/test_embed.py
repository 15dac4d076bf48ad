"""cc_embed, read by a real program."""

import subprocess

import pytest

LOAD = 'load("@pybuild//rules:defs.bzl", "cc_embed", "clang_opencl_code")\n'
MAIN = r"""
    #include <stdint.h>
    #include <stdio.h>
    #include <string.h>
    #include <initializer_list>
    #include "by-chip.h"
    #include "pkg/plain.h"

    int main() {
      for (auto& file : app::data::files)
        printf("%s|%s|%zu|%d|%d\n", file.name, file.chip, file.size,
               int(uintptr_t(file.data) % 512), file.data[file.size]);
      fwrite(app::data::find("all.bin")->data, 1, 4, stdout);
      for (auto chip : {"gfx90a:sramecc+:xnack-", "gfx90a:xnack+", "gfx90", "sm_80", ""}) {
        auto* file = by_chip::for_chip(chip);
        printf("\n%s", file ? file->name : "none");
      }
      printf("\n%d", !!strstr((const char*)by_chip::for_chip("sm_80", "k.ptx")->data, ".entry k"));
      printf("%d", by_chip::for_chip("sm_80", "all.bin")->data ==
                   by_chip::for_chip("gfx90a:xnack-", "all.bin")->data);
      printf("%d\n", app::data::find("missing") || app::data::for_chip(""));
    }
"""


def test_files_alignment_and_the_table_by_chip(workspace):
    workspace.share_cache().write(
        {
            "BUILD": LOAD
            + """
clang_opencl_code(name = "k", srcs = ["k.cl"])
cc_embed(name = "by-chip", srcs = [":k", "//pkg:all.bin"],
         targets = ["rocm -mcpu=gfx90a:xnack-", "cuda -arch=sm_80"])
cc_binary(name = "app", srcs = ["main.cc"], deps = [":by-chip", "//pkg:plain"])
""",
            "pkg/BUILD": LOAD
            + """
package(default_visibility = ["//visibility:public"])
exports_files(["all.bin"])
clang_opencl_code(name = "own", srcs = ["k.cl"], targets = ["rocm -mcpu=gfx1100"])
cc_embed(name = "plain", srcs = ["all.bin", "empty", 'é "q".txt', ":own"],
         alignment = 512, namespace = "app::data")
""",
            "k.cl": "kernel void k(global int* x) { *x = 1; }",
            "pkg/k.cl": "kernel void k(global int* x) { *x = 1; }",
            "pkg/all.bin": b"a\0\r\xff" + bytes(range(256)),
            "pkg/empty": b"",
            'pkg/é "q".txt': "hi",
            "main.cc": MAIN,
        }
    ).build("//:app")
    lines = subprocess.check_output([workspace.output("app")]).split(b"\n")
    size = workspace.output("pkg/own.gfx1100.co").stat().st_size
    table = ["all.bin||260|0|0", "empty||0|0|0", 'é "q".txt||2|0|0', f"own.gfx1100.co|gfx1100|{size}|0|0"]
    assert [line.decode() for line in lines[:4]] == table
    assert lines[4:] == [b"a\0\r\xff", b"k.co", b"none", b"none", b"k.ptx", b"none", b"110", b""]

    again = workspace.write({"pkg/all.bin": b"more"}).build("//:app", "--disk_cache=")
    assert not any(path.endswith("main.o") for path in again.made)
    assert subprocess.check_output([workspace.output("app")]).split(b"\n")[4] == b"more"


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('srcs = ["BUILD"], alignment = 24', "alignment: 24 is not a power of two"),
        ('srcs = ["BUILD"], namespace = "a-b"', 'namespace: "a-b" is not a name in C++'),
        ("srcs = []", "there is no file to embed"),
    ],
)
def test_a_mistake_is_explained(workspace, attributes, message):
    assert message in workspace.write({"BUILD": f'{LOAD}cc_embed(name = "e", {attributes})'}).fails()
