"""What cc_ rules compile, with which flags, and when again."""

import pytest

PRINT = '#include <stdio.h>\n%s\nint main() { printf("%%s\\n", %s); }\n'


def prints(expression, *headers):
    return PRINT % ("\n".join(f"#include {header}" for header in headers), expression)


def output_of(workspace, *args):
    return workspace.pybuild("run", *args).out.strip()


def test_a_header_rebuilds_only_the_sources_that_read_it(workspace):
    workspace.write({
        "lib/BUILD": """
            cc_library(
                name = "lib",
                srcs = ["a.c", "b.c"],
                hdrs = ["inc/a #1.h", "b.h"],
                includes = ["inc"],
                visibility = ["//visibility:public"],
            )
        """,
        "lib/inc/a #1.h": '#define A "one"\n',
        "lib/b.h": "#define B 1\n",
        "lib/a.c": "#include <a #1.h>\nconst char *a(void) { return A; }\n",
        "lib/b.c": '#include "lib/b.h"\nint b = B;\n',
        "BUILD": 'cc_binary(name = "app", srcs = ["app.c"], deps = ["//lib"])',
        "app.c": "const char *a(void);\n" + prints("a()"),
    })  # fmt: skip
    assert output_of(workspace, "//:app") == "one"
    assert workspace.build("//:app").made == []
    workspace.write({"lib/inc/a #1.h": '#define A "two"\n'})
    result = workspace.pybuild("run", "//:app")
    assert (result.made, result.out) == (["app", "lib/_objs/lib/a.o", "lib/liblib.a"], "two\n")


def test_an_undeclared_header_is_named(workspace):
    workspace.write({"BUILD": 'cc_library(name = "a", srcs = ["a.c"])', "a.c": '#include "b.h"\n', "b.h": ""})
    for strategy in ("sandboxed", "local"):
        error = workspace.fails(f"--spawn_strategy={strategy}", "//:a")
        assert "b.h" in error
        assert "hdrs" in error


def test_headers_are_found_by_prefix_and_among_outputs(workspace):
    workspace.write({
        "p/BUILD": r"""
            genrule(name = "gen", outs = ["made/g.h"], cmd = "echo '#define G \"g\"' > $@")
            cc_library(name = "made", hdrs = [":gen"], includes = ["made"])
            cc_library(name = "moved", hdrs = ["x/y/m.h"], strip_include_prefix = "x", include_prefix = "new")
            cc_library(name = "rooted", hdrs = ["r.h"], strip_include_prefix = "/p")
            cc_library(name = "text", textual_hdrs = ["t.c"])
            cc_binary(name = "app", srcs = ["app.c"], deps = [":made", ":moved", ":rooted", ":text"])
        """,
        "p/x/y/m.h": '#define M "m"\n',
        "p/r.h": '#define R "r"\n',
        "p/t.c": '#define T "t"\n',
        "p/app.c": prints("G M R T", "<g.h>", '"p/made/g.h"', "<new/y/m.h>", "<r.h>", '"p/t.c"'),
    })  # fmt: skip
    assert output_of(workspace, "//p:app") == "gmrt"


def test_what_is_private_does_not_reach_dependents(workspace):
    workspace.write({
        "BUILD": """
            cc_library(name = "inner", srcs = ["inner.c"], hdrs = ["inner.h"], defines = ["INNER"])
            cc_library(
                name = "outer",
                srcs = ["outer.c"],
                copts = ["-DCOPT"],
                defines = ["PUBLIC"],
                implementation_deps = [":inner"],
                local_defines = ["LOCAL"],
            )
            cc_binary(name = "app", srcs = ["app.c"], deps = [":outer"])
            cc_library(name = "nosy", srcs = ["nosy.c"], deps = [":outer"])
        """,
        "inner.h": "const char *inner(void);\n",
        "inner.c": 'const char *inner(void) { return "linked"; }\n',
        "outer.c": """
            #include "inner.h"
            _Static_assert(INNER && COPT && PUBLIC && LOCAL, "");
            const char *outer(void) { return inner(); }
        """,
        "app.c": "#if INNER || COPT || LOCAL || !PUBLIC\n#error\n#endif\nconst char *outer(void);\n"
        + prints("outer()"),
        "nosy.c": '#include "inner.h"\n',
    })  # fmt: skip
    assert output_of(workspace, "//:app") == "linked"
    assert "inner.h" in workspace.fails("//:nosy")


def test_flags_are_expanded_split_and_ordered(workspace):
    workspace.write({
        "BUILD": r"""
            cc_binary(
                name = "app",
                srcs = ["app.c", "other.cc"],
                additional_compiler_inputs = ["forced.h"],
                conlyopts = ["-DIN_C"],
                copts = [
                    "-include $(location forced.h)", "-UWHO -DWHO='\"rule\"'", "$(STACK_FRAME_UNLIMITED)"
                ],
                cxxopts = ["-DIN_CXX"],
                defines = ["MODE='\" $(COMPILATION_MODE) \"'"],
            )
        """,
        "forced.h": '#define FORCED "forced"\n',
        "app.c": "#if !IN_C || IN_CXX || !NDEBUG || !__OPTIMIZE__\n#error\n#endif\n"
        + prints("WHO MODE FORCED"),
        "other.cc": "#if IN_C || !IN_CXX || __cplusplus != 202002\n#error\n#endif\n",
    })  # fmt: skip
    flags = ["-c", "opt", '--copt=-DWHO="user"', "--cxxopt=-std=c++20"]
    assert output_of(workspace, *flags, "//:app") == "rule opt forced"


def test_assembly_and_sources_with_awkward_names(workspace):
    workspace.write({
        "BUILD": """
            cc_library(name = "l", srcs = ["a/x.c", "b/x.c", "x.s", "x.S", "x.h", "x.inc", "-o.c", ":@at.c"])
            cc_binary(name = "-app", srcs = ["app.c"], deps = [":l"])
        """,
        "a/x.c": "char a = 'a';\n",
        "b/x.c": "char b = 'b';\n",
        "x.s": '.data\n.globl c\nc:\n.include "x.inc"\n',
        "x.inc": ".byte 99\n",
        "x.S": '#include "x.h"\n.data\n.globl d\nd: .byte D\n',
        "x.h": "#define D 100\n",
        "-o.c": "char e = 'e';\n",
        "@at.c": "char f = 'f';\n",
        "app.c": "extern char a, b, c, d, e, f;\n" + prints("(char[]){a, b, c, d, e, f, 0}"),
    })  # fmt: skip
    assert output_of(workspace, "//:-app") == "abcdef"
    workspace.write({"x.inc": ".byte 67\n", "x.h": "#define D 68\n"})
    assert output_of(workspace, "//:-app") == "abCDef"


def test_bytes_that_no_depfile_names_are_still_inputs(workspace):
    workspace.write({
        "BUILD": """
            cc_library(name = "bytes", hdrs = ["one.inc"])
            cc_library(name = "l", srcs = ["one.S", "two.c"], textual_hdrs = ["two.bin"], deps = [":bytes"])
            cc_binary(name = "app", srcs = ["app.c"], deps = [":l"])
        """,
        "one.S": '.data\n.globl one\none: .incbin "one.inc"\n',
        "two.c": r'__asm__(".data; .globl two; two: .incbin \"two.bin\"");',
        "app.c": "extern char one, two;\n" + prints("(char[]){one, two, 0}"),
    })  # fmt: skip
    for one, two in ["ab", "Ab", "AB"]:
        workspace.write({"one.inc": one, "two.bin": two})
        assert output_of(workspace, "//:app") == one + two


def test_a_new_header_that_hides_another_is_noticed(workspace):
    workspace.write({
        "BUILD": """
            cc_library(name = "far", hdrs = ["far/w.h"], includes = ["far"])
            cc_library(
                name = "near",
                hdrs = glob(["near/*.h"], allow_empty = True),
                includes = ["near"],
                deps = [":far"],
            )
            cc_binary(name = "app", srcs = ["app.c"], deps = [":near"])
        """,
        "far/w.h": '#define W "far"\n',
        "app.c": prints("W", "<w.h>"),
    })  # fmt: skip
    assert output_of(workspace, "//:app") == "far"
    workspace.write({"near/w.h": '#define W "near"\n'})
    assert output_of(workspace, "//:app") == "near"


def test_a_library_of_another_repository_finds_its_own_headers(workspace, make_workspace):
    other = make_workspace("other").write({
        "p/BUILD": """
            load("@rules_cc//cc:cc_library.bzl", "cc_library")
            cc_library(
                name = "p",
                srcs = ["p.c"],
                hdrs = ["p.h"],
                defines = select(
                    {"@rules_cc//cc/compiler:clang": ["CLANG"], "@rules_cc//cc/compiler:gcc": []}
                ),
                include_prefix = "other",
                visibility = ["//visibility:public"],
            )
        """,
        "p/p.h": "const char *p(void);\n",
        "p/p.c": '#include "p/p.h"\nconst char *p(void) { return CLANG ? "found" : ""; }\n',
    })  # fmt: skip
    workspace.write({
        "MODULE.bazel": f"""
            bazel_dep(name = "other")
            local_path_override(module_name = "other", path = "{other.root}")
        """,
        "BUILD": 'cc_binary(name = "app", srcs = ["app.c"], deps = ["@other//p"], linkstatic = False)',
        "app.c": prints("p()", '"p/p.h"', "<other/p.h>"),
    })  # fmt: skip
    assert output_of(workspace, "//:app") == "found"


def test_features_change_the_flags(workspace):
    workspace.write({
        "BUILD": """
            package(features = ["treat_warnings_as_errors", "layering_check"])
            cc_library(name = "strict", srcs = ["a.c"])
            cc_library(name = "lax", srcs = ["a.c"], features = ["-treat_warnings_as_errors"])
            cc_binary(name = "checked", srcs = ["b.c"], features = ["ubsan", "thin_lto"])
        """,
        "a.c": "void f(void) { int unused; }\n",
        "b.c": "int main(int n, char **v) { return (n + 2147483647) & 1; }\n",
    })  # fmt: skip
    assert "unused variable" in workspace.fails("//:strict")
    workspace.build("//:lax")
    assert "signed integer overflow" in workspace.pybuild("run", "//:checked", code=-6).err


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('srcs = ["a.txt"]', "a.txt gives no C, C++ or assembly source"),
        ('srcs = ["a.c"], features = ["coverage"]', "the feature 'coverage' is not supported"),
        ('srcs = ["a.c"], features = ["-pic"]', "the feature 'pic' cannot be turned off"),
        ('linkstamp = "a.c"', "linkstamp"),
        ('includes = ["../.."]', "includes: '../..' is outside the repository"),
        ('hdrs = ["a.h"], strip_include_prefix = "x"', "the header a.h is not under x"),
        ('defines = ["A=b c"]', "defines: 'A=b c' must be one word"),
        ('deps = ["a.h"]', "deps"),
    ],
)
def test_mistakes_are_named_with_their_line(workspace, attributes, message):
    workspace.write(
        {"BUILD": f'# 1\ncc_library(name = "a", {attributes})', "a.c": "", "a.h": "", "a.txt": ""}
    )
    error = workspace.fails()
    assert message in error
    assert "BUILD:2" in error
