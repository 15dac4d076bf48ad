"""The built-in rules' own steps need nothing of the host, and give the same bytes on every one."""

import shutil
import subprocess
import uuid

import pytest
from harness import CHECKOUT
from remote.servers import Nginx

LOAD = """
load("@pybuild//rules:defs.bzl", "cc_embed", "cc_precompiled_header", "clang_opencl_test", "cuda_library")
load("@pybuild//rules:defs.bzl", "gentbl_filegroup", "hip_library", "hpvm_binary", "hpvm_dnn_test")
load("@pybuild//rules:defs.bzl", "jit_library", "jit_test", "lit_test", "opencl_bc_lib", "opencl_headers")
load("@pybuild//rules:defs.bzl", "release", "td_library")
"""

# What is apt to record a folder.
MIXED = {
    "BUILD": LOAD + """
cc_precompiled_header(name = "common", hdr = "common.h")
cc_library(
    name = "lib", srcs = ["lib.cc"], hdrs = ["lib.h"], include_prefix = "p", deps = [":common"],
    features = ["layering_check", "ubsan"],
)
cc_embed(name = "text", srcs = ["k.cl"])
cc_binary(
    name = "app", srcs = ["app.c"], copts = ["--coverage"], linkopts = ["--coverage"], deps = [":text"]
)
opencl_bc_lib(name = "device", srcs = ["twice.cl", "one.ll"])
clang_opencl_test(name = "kernel_test", srcs = ["k.cl"], deps = [":device"])
gentbl_filegroup(
    name = "table", tblgen = "@llvm//:llvm-tblgen", td_file = "a.td", tbl_outs = {"a.json": ["-dump-json"]}
)
release(name = "shipped", package = "App", version = "1", programs = [":app"])
genrule(name = "by_hand", outs = ["by_hand.txt"], cmd = "echo >$@")
""",
    "common.h": "inline const char* where() { return __FILE__; }",
    "lib.h": "inline const char* here() { return __FILE__; }",
    "lib.cc": '#include "p/lib.h"\nint f(int n) { return where()[n] + here()[n]; }',
    "app.c": "int main() {}",
    "twice.cl": "float twice(float x) { return 2 * x; }",
    "one.ll": "define i32 @one() { ret i32 1 }",
    "k.cl": 'float twice(float);\nkernel void k(float x) { printf("%f", twice(x)); }',
    "a.td": "def A;",
}  # fmt: skip

# It has another distribution's name, something in /opt, and BusyBox's tools.
OTHER_HOST = """
    mount -t tmpfs none /opt && mkdir -p /opt/rocm/bin && echo ID="$0" >/opt/os-release
    mount --bind /opt/os-release /etc/os-release
    for tool in awk cut grep mktemp sed sort uniq; do mount --bind /usr/bin/busybox /usr/bin/$tool; done
    exec "$@"
"""


def on_another_host(workspace, distribution):
    command = workspace.command
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-ec", OTHER_HOST, distribution]
    workspace.command = lambda *args: prefix + command(*args)
    workspace.env["PYBUILD_SANDBOX"] = "plain"
    return workspace


def outputs(workspace):
    top = (workspace.root / "pybuild-out").resolve()
    files = [path for path in top.glob("*/bin/**/*") if path.is_file() and ".runfiles" not in str(path)]
    return {str(path.relative_to(top)): path.read_bytes() for path in files}


def test_another_host_without_namespaces_shares_all_but_a_genrule(make_workspace, tmp_path):
    desk = make_workspace("desk").write(MIXED)
    container = on_another_host(make_workspace("container", home="other").write(MIXED), "gentoo")
    with Nginx(tmp_path / "server") as server:
        flags = ["//...", "-c", "dbg", f"--remote_cache={server.url}", "--remote_download_outputs=all"]
        first = desk.test(*flags)
        assert not [entry for entry in first.log if entry.get("neededHost")]
        assert container.process("test", *flags).ran == ["//:by_hand"]

    container.process("clean")
    assert container.process("test", "//...", "-c", "dbg", "--disk_cache=").ran == first.ran
    here, there = outputs(desk), outputs(container)
    assert len(here) > 30 and [name for name in here if here[name] != there[name]] == []


@pytest.mark.parametrize("distribution", ["gentoo", "opensuse"])
def test_clang_is_not_swayed_by_a_distribution_that_it_can_see(make_workspace, distribution):
    files = {
        "BUILD": 'cc_binary(name = "a", srcs = ["a.c"], tags = ["requires-host"])',
        "a.c": "int main() {}",
    }
    desk = make_workspace("desk").write(files)
    other = on_another_host(make_workspace("other").write(files), distribution)
    assert desk.build().ran == other.process("build", "//:a").ran == ["//:a", "//:a"]
    assert outputs(desk) == outputs(other)


def test_targets_whose_tags_differ_can_have_one_precompiled_header(workspace):
    build = """
cc_precompiled_header(name = "common", hdr = "common.h")
[
    (
        cc_library(name = "cc" + name, srcs = ["a.cc"], deps = [":common"], tags = tags),
        opencl_bc_lib(name = "cl" + name, srcs = ["a.cl"], tags = tags),
    )
    for name, tags in [("1", []), ("2", ["requires-host"]), ("3", ["nightly"])]
]
"""
    built = workspace.write({"BUILD": LOAD + build, "common.h": "", "a.cc": "", "a.cl": ""}).build()
    assert len([name for name in built.made if name.endswith(".pch")]) == 4


GCC = """
load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
cc_toolchain_config(name = "config", compiler = "gcc", tool_paths = {"gcc": "/usr/bin/gcc"})
filegroup(name = "none")
cc_toolchain(name = "tools", toolchain_config = ":config", all_files = ":none")
toolchain(name = "gcc", toolchain = ":tools", toolchain_type = "@rules_cc//cc:toolchain_type")
"""


@pytest.mark.parametrize(
    "compiler",
    [[], ["--extra_toolchains=//:gcc", "--linkopt=-B/usr/lib/llvm-16/bin", "--linkopt=-fuse-ld=lld"]],
)
def test_a_header_and_a_library_of_the_host_count_by_content(workspace, tmp_path, compiler):
    def install(header=None, library=None):
        if header:
            (sdk / "sdk.h").write_text(f"#define HEADER {header}")
        if library:
            source = f"int library(void) {{ return {library}; }}"
            subprocess.run(
                ["gcc", "-c", "-xc", "-", "-o", sdk / "sdk.o"], input=source, text=True, check=True
            )
            subprocess.run(["ar", "rc", sdk / "libsdk.a", sdk / "sdk.o"], check=True)
        mount = f"--sandbox_add_mount_pair={sdk}:/sdk"
        return workspace.pybuild("run", "//:a", mount, *compiler)

    (sdk := tmp_path / "sdk").mkdir()
    workspace.write({
        "BUILD": LOAD + GCC + """
cc_precompiled_header(name = "common", hdr = "common.h")
cc_binary(
    name = "a", srcs = ["a.cc"], deps = [":common"],
    copts = ["-isystem/sdk"], linkopts = ["-L/sdk", "-lsdk"],
)
""",
        "common.h": '#include <stdio.h>\n#include <sdk.h>\nextern "C" int library();',
        "a.cc": 'int main() { printf("%d %d", HEADER, library()); }',
    })  # fmt: skip
    assert install(header=1, library=1).out == "1 1"
    assert "/sdk/sdk.h" in workspace.read("_objs/a/a.o.d")
    assert install(header=2).out == "2 1"
    assert "/sdk/libsdk.a" in workspace.read("a.link.d")
    relinked = install(library=2)
    assert relinked.out == "2 2" and (compiler or relinked.made == ["a"])


CC_HEADERS = 'cc_library(name = "h", hdrs = glob(["inc/*"]), strip_include_prefix = "inc")\n'
CL_HEADERS = 'opencl_headers(name = "h", hdrs = glob(["inc/*"]), includes = ["inc"])\n'
READERS = {
    "cc": CC_HEADERS + """
cc_precompiled_header(name = "common", hdr = "inc/read.h", deps = [":h"])
cc_library(name = "a", srcs = ["a.c", "a.cc", "a.S"], hdrs = glob(["inc/*"]), deps = [":common"])
""",
    "opencl": CL_HEADERS + 'opencl_bc_lib(name = "a", srcs = ["a.cl", "a.ll"], deps = [":h"])',
    "cuda": CC_HEADERS + """
cuda_library(name = "a", srcs = ["a.cu"], deps = [":h"], targets = ["nvptx -mcpu=sm_80"])
""",
    "hip": CC_HEADERS + """
hip_library(name = "a", srcs = ["a.hip"], deps = [":h"], runtime = "@hip", targets = ["rocm -mcpu=gfx90a"])
""",
    "hpvm": """
hpvm_binary(name = "a", src = "a.cc", hdrs = glob(["inc/*"]), copts = ["-Iinc"], conf_file = "a.td")
""",
    "jit": CC_HEADERS + 'jit_library(name = "a", srcs = ["a.c", "a.cl"], deps = [":h"])',
    "tablegen": """
td_library(name = "h", srcs = glob(["inc/*.td"]), includes = ["inc"])
gentbl_filegroup(
    name = "a", tblgen = "@llvm//:llvm-tblgen", td_file = "a.td", deps = [":h"],
    tbl_outs = {"a.json": ["-dump-json"]},
)
""",
}  # fmt: skip


@pytest.mark.parametrize("rules", READERS)
def test_a_new_header_that_nothing_reads_compiles_nothing(workspace, rules):
    for name in ("MODULE.bazel", "hip.BUILD") if rules == "hip" else ():
        shutil.copy(CHECKOUT / "examples/hip_library" / name, workspace.root)
    sources = {f"a.{kind}": '#include "read.h"\n' for kind in ("S", "c", "cl", "cu", "hip", "ll")}
    sources |= {"a.cc": '#include "read.h"\nint main() {}', "a.td": 'include "read.td"'}
    workspace.write(sources | {"BUILD": LOAD + READERS[rules], "inc/read.h": "", "inc/read.td": ""})
    workspace.share_cache().build("//:a")
    # A result of an earlier run of this test would hide a compile.
    added = workspace.write({"inc/new.h": "", "inc/new.td": ""}).build("//:a", "--disk_cache=")
    assert added.made == []
    assert "broken" in workspace.write({"inc/read.h": "#error broken", "inc/read.td": "broken"}).fails("//:a")


def test_a_test_that_chooses_code_by_the_processor_is_keyed_by_it(workspace, tmp_path):
    def ran_on(model, features):
        (tmp_path / "cpuinfo").write_text(f"model : {model}\nflags : {features}\n")
        result = workspace.test(env={"PYBUILD_CPUINFO": str(tmp_path / "cpuinfo")})
        return {name.removeprefix("//:") for name in result.ran}

    workspace.share_cache().write({
        "BUILD": LOAD + """
jit_test(name = "baseline", srcs = ["unfused.ll"], data = ["new"])
jit_test(name = "with_onednn", srcs = ["main.c"], deps = ["@onednn"], data = ["new"])
lit_test(name = "lit", src = "main.ll", data = ["new"])
cc_test(name = "plain", srcs = ["main.c"], data = ["new"])
cc_test(name = "with_llvm", srcs = ["main.c"], deps = ["@llvm//:LLVM"], data = ["new"])
[
    (
        hpvm_binary(name = name + "_net", src = "net.cc", codegen_target = name, conf_file = conf),
        hpvm_dnn_test(name = name, binary = name + "_net", accuracy = "50", data = ["new"]),
    )
    for name, conf in [("tensor", "conf"), ("cudnn", None)]
]
""",
        # It keeps the shared cache's results of earlier runs away from the tests.
        "new": uuid.uuid4().hex,
        "conf": "",
        "main.c": "int main() {}",
        # It fails if the JIT fuses, as it would if it compiled for a processor with FMA.
        "unfused.ll": """
            @x = global double 0x3FF0000002000000
            define i1 @differs(double %x, double %square) noinline {
              %minus = fneg double %square
              %error = call double @llvm.fmuladd.f64(double %x, double %x, double %minus)
              %differs = fcmp one double %error, 0.0
              ret i1 %differs
            }
            define i32 @main() {
              %x = load volatile double, ptr @x
              %square = fmul double %x, %x
              %differs = call i1 @differs(double %x, double %square)
              %status = zext i1 %differs to i32
              ret i32 %status
            }
        """,
        "main.ll": "; RUN: lli %s\ndefine i32 @main() { ret i32 0 }",
        "net.cc": '#include <stdio.h>\nint main() { fputs("50", fopen("final_accuracy", "w")); }',
    })  # fmt: skip
    by_processor = {"cudnn", "lit", "with_llvm", "with_onednn"}
    assert ran_on(1, "sse2 avx2 fma") >= by_processor | {"baseline", "plain", "tensor"}
    assert ran_on(2, "sse2 avx2 fma sha_ni") == by_processor
    assert ran_on(2, "sse2") == by_processor | {"tensor"}
