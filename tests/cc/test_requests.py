"""What a user asks of the rules that compile is done, or named: flags, features and toolchains."""

import json
import subprocess

import pytest

OPENCL = 'load("@pybuild//rules:defs.bzl", "clang_opencl_code", "jit_library", "opencl_bc_lib")\n'


def commands(workspace, label, mnemonic, *flags):
    """The command lines of the actions, as text."""
    query = f'mnemonic("{mnemonic}", {label})'
    return workspace.pybuild("aquery", *flags, query).out


def warnings(result):
    return [line for line in result.err.splitlines() if line.startswith("WARNING")]


NARROWING = {
    "mmd": ["-MMD"],
    "long": ["--write-user-dependencies", "-MP"],
    "only": ["-MM", "-MG"],
    "moved": ["-MF", "other.d", "-MTname"],
    "preprocessor": ["-Wp,-MMD,other.d,-DKEPT"],
    "front_end": ["-Xclang", "-dependency-file", "-Xclang", "/dev/null", "-Xclang", "-MT", "-Xclang", "x"],
    "response": ["@flags.txt"],
    "configuration": ["--config=./flags.txt"],
}


def test_no_flag_hides_a_header_from_any_rule(workspace):
    workspace.write({
        "BUILD": OPENCL + f"""
cc_library(name = "l", hdrs = ["inc/v.h", "inc/unread.h"], includes = ["inc"], textual_hdrs = ["flags.txt"])
[cc_library(name = n, srcs = ["p.c"], deps = [":l"], copts = c) for n, c in {NARROWING}.items()]
jit_library(name = "jit", srcs = ["p.c", "k.cl"], deps = [":l"], copts = ["-MMD"])
opencl_bc_lib(name = "device", srcs = ["k.cl"], hdrs = ["inc/v.h"], precompile_header = False,
              copts = ["-MMD", "-isystem", "inc", "-cl-no-stdinc"])
""",
        "flags.txt": "-MMD\n",
        "inc/v.h": "#define V 1\n",
        "inc/unread.h": "",
        "p.c": "#include <v.h>\nint v = V;\n",
        "k.cl": "#include <v.h>\nint k(void) { return V; }\n",
    })  # fmt: skip

    def compiled(result):
        return sorted(e["targetLabel"][3:] for e in result.actions if e["mnemonic"].endswith("Compile"))

    said = "\n".join(warnings(workspace.build()))
    for flag in ("-MMD", "-MM", "-MF other.d", "-MTname", "-Wp,-MMD,other.d", "--write-user-dependencies"):
        assert said.count(f"'{flag}'") == 1
    assert "-Wp,-DKEPT" in commands(workspace, "//:preprocessor", "CppCompile")
    workspace.write({"inc/v.h": "#define V 2\n"})
    assert compiled(workspace.build()) == sorted([*NARROWING, "device", "jit", "jit"])
    workspace.write({"inc/unread.h": "// edited"})
    assert compiled(workspace.build()) == ["configuration", "front_end", "response"]


def test_a_users_flag_beats_each_default_of_c(workspace):
    workspace.write({
        "BUILD": OPENCL + """
cc_library(name = "language", srcs = ["cxx.c"], copts = ["-x", "c++"])
cc_library(name = "feature", srcs = ["plain.c"], copts = ["-mno-avx2"], targets = ["llvm -mattr=+avx2"])
cc_library(name = "warns", srcs = ["warns.c"], features = ["treat_warnings_as_errors"])
jit_library(name = "jit", srcs = ["plain.c"])
cc_binary(name = "debug", srcs = ["main.c"], copts = ["-g"])
""",
        "cxx.c": "namespace n {}\n",
        "plain.c": "#if __AVX2__ || __OPTIMIZE__\n#error\n#endif\n",
        "warns.c": "void f(void) { int unused; }\n",
        "main.c": "int main(void) { return 0; }\n",
    }).build("//...", "--copt=-Wno-error", "--copt=-O0")  # fmt: skip
    assert b".debug_info" in workspace.output("debug").read_bytes()


def test_a_users_flag_beats_each_default_of_opencl(workspace):
    workspace.write({
        "BUILD": OPENCL + """
[opencl_bc_lib(name = name, srcs = ["v.cl"], precompile_header = False, **options) for name, options in {
    "old": dict(copts = ["-cl-no-stdinc", "-cl-std=CL1.2", "-DWANT=120"]),
    "std": dict(copts = ["-cl-no-stdinc", "-std=cl1.1", "-DWANT=110"]),
    "file": dict(copts = ["-cl-no-stdinc", "-DWANT=300"], per_file_copts = {"v.cl": ["-cl-std=CL3.0"]}),
    "abi": dict(copts = ["-cl-no-stdinc", "-DWANT=200", "-mcode-object-version=4"]),
}.items()]
clang_opencl_code(name = "kernel", srcs = ["k.cl"], precompile_header = False,
                  copts = ["-cl-no-stdinc", "-mcpu=gfx1100", "-mcode-object-version=4", "-fno-unroll-loops"])
""",
        "v.cl": "#if __OPENCL_C_VERSION__ != WANT || defined(M_PI_F)\n#error\n#endif\nvoid f(void) {}\n",
        "k.cl": "kernel void k(void) {}\n",
    }).build()  # fmt: skip
    assert "=none" not in commands(workspace, "//:abi", "OpenClCompile")
    controls = workspace.read("_objs/kernel/controls.cl")
    for constant in ("ISA_version = 11000", "ABI_version = 400", "wavefrontsize64 = 0"):
        assert constant in controls
    assert "-fno-unroll-loops" in commands(workspace, "//:kernel", "OpenClCodegen")


@pytest.mark.parametrize(("mode", "features", "optimized"), [("fastbuild", "opt", 1), ("opt", "-opt", 0)])
def test_a_mode_is_a_feature(workspace, mode, features, optimized):
    workspace.write({
        "BUILD": f'cc_library(name = "a", srcs = ["a.c"], features = ["{features}"])',
        "a.c": f"#if NDEBUG + __OPTIMIZE__ != {2 * optimized}\n#error\n#endif\n",
    })  # fmt: skip
    assert not warnings(workspace.build("-c", mode, "//:a"))


def test_an_unknown_feature_is_named_once_by_every_build_that_has_it(workspace):
    workspace.write({
        "BUILD": """
            [cc_library(name = n, srcs = ["a.c"], features = ["parse_headers", "-x"]) for n in ("a", "b")]
            genrule(name = "g", srcs = [":a", ":b"], outs = ["out"], cmd = "touch $@")
            filegroup(name = "top", srcs = ["out"])
            cc_library(name = "apart", srcs = ["a.c"])
        """,
        "a.c": "",
    })  # fmt: skip
    expected = ["WARNING: //:a: the feature 'parse_headers' has no effect: the C++ rules do not have it"]
    assert warnings(workspace.build("//:top")) == warnings(workspace.build("//:top")) == expected
    workspace.restart()
    assert warnings(workspace.build("//:top")) == expected
    assert not warnings(workspace.build("//:apart"))


def test_an_aspect_and_a_toolchain_warn_too(workspace):
    workspace.write({
        "r.bzl": """
            def _tool(ctx):
                ctx.warn("from the toolchain")
                return [platform_common.ToolchainInfo()]
            tool = rule(_tool)
            def _look(target, ctx):
                ctx.warn("seen " + target.label.name)
                return []
            look = aspect(_look, attr_aspects = ["srcs"])
            attrs = {"dep": attr.label(aspects = [look])}
            user = rule(lambda ctx: [], attrs = attrs, toolchains = ["//:type"])
        """,
        "BUILD": """
            load(":r.bzl", "tool", "user")
            toolchain_type(name = "type")
            tool(name = "tool")
            toolchain(name = "offer", toolchain = ":tool", toolchain_type = ":type")
            filegroup(name = "a")
            filegroup(name = "b", srcs = [":a"])
            user(name = "user", dep = ":b")
        """,
    })  # fmt: skip
    assert warnings(workspace.build("//:user", "--extra_toolchains=//:offer")) == [
        "WARNING: //:tool: from the toolchain",
        "WARNING: //:a: seen a",
        "WARNING: //:b: seen b",
    ]


def test_a_toolchain_that_is_not_used_is_named(workspace):
    workspace.write({
        "MODULE.bazel": """
            bazel_dep(name = "absent", version = "1")
            register_toolchains("//gcc:all", "//broken:all", "@absent//:all")
        """,
        "gcc/BUILD": """
            filegroup(name = "gcc")
            toolchain(name = "here", toolchain = ":gcc", toolchain_type = "@rules_cc//cc:toolchain_type")
            toolchain(name = "windows", toolchain = ":gcc", toolchain_type = "@rules_cc//cc:toolchain_type",
                      target_compatible_with = ["@platforms//os:windows"])
        """,
        "broken/BUILD": "no_such_rule()",
        "own.bzl": """
            load("@pybuild//rules/cc:toolchain.bzl", "TOOLCHAIN_ATTRS")
            calls_clang = rule(lambda ctx: [], attrs = TOOLCHAIN_ATTRS)
        """,
        "BUILD": 'load(":own.bzl", "calls_clang")\ncalls_clang(name = "a")\nfilegroup(name = "f")',
    })  # fmt: skip
    said = warnings(workspace.build("//:a"))
    assert [line.partition("pass over ")[2].partition(",")[0] for line in said] == [
        "//gcc:here",
        "//broken:all",
        "any that @absent//:all registers",
    ]
    assert not warnings(workspace.build("//:f"))
    assert "--extra_toolchains=//nosuch:thing" in workspace.fails("//:f", "--extra_toolchains=//nosuch:thing")
    assert "not a toolchain() rule" in workspace.fails("//:f", "--extra_toolchains=//gcc")


def test_long_commands_keep_their_quoting_and_their_compdb(workspace):
    folders = f'["{"long/" * 60}%d" % i for i in range(4000)]'
    workspace.write({
        "BUILD": OPENCL + rf"""
cc_binary(name = "app", srcs = ["app.c"], includes = {folders}, defines = [r'''TEXT='"a \\ \"b\"\n"' '''])
opencl_bc_lib(name = "device", srcs = ["k.cl"], includes = {folders}, copts = ["-cl-no-stdinc"])
""",
        "app.c": "#include <stdio.h>\nint main(void) { fputs(TEXT, stdout); }\n",
        "k.cl": "void f(void) {}\n",
    }).build()  # fmt: skip
    assert subprocess.check_output(workspace.output("app"), text=True) == 'a \\ "b"\n'
    workspace.pybuild("compdb", "//:app")
    (entry,) = json.loads((workspace.root / "compile_commands.json").read_text())
    assert sum(word.startswith("-I") for word in entry["arguments"]) == 8000
