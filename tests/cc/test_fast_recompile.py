"""--fast_recompile, with the C++ rules."""

import itertools
import re
import subprocess

import pytest
from harness import CHECKOUT

from pybuild.execution import prepared

FAST = ("//...", "--fast_recompile")
INCLUDES = '#include "value.h"\n'
_edits = itertools.count()


def program(workspace, attributes="", includes=INCLUDES, header="#pragma once\nconstexpr int value = 1;\n"):
    """//app:main exits with `value`."""
    workspace.write(
        {
            "app/BUILD": f"""
                cc_library(name = "lib", hdrs = glob(["inc/*.h"]), includes = ["inc"])
                cc_binary(name = "main", srcs = glob(["*.*"]), deps = [":lib"], {attributes})
            """,
            "app/inc/value.h": header,
            "app/inc/unused.h": "",
            "app/main.cc": includes.encode() + b"int main() { return value; }\n",
        }
    )
    workspace.build(*FAST)
    return workspace


def edit(workspace, *flags, text="", source="app/main.cc", **options):
    with open(workspace.root / source, "a") as file:
        file.write(text or f"int edit{next(_edits)};\n")
    return workspace.build(*FAST, "-s", *flags, **options)


def steps(result):
    """How the compiles were done, by the commands that -s shows."""
    compiles = re.findall(r"^\(cd .*?(?: (split|prepare|finish) app/.*)? -c app/", result.err, re.MULTILINE)
    return [step or "whole" for step in compiles if step != "split"]


def shortcuts(result):
    return sum(entry["tookShortcut"] for entry in result.log)


def value(workspace):
    return subprocess.run(workspace.output("app/main")).returncode


def replace(workspace, old, new):
    source = workspace.root / "app/main.cc"
    source.write_bytes(source.read_bytes().replace(old.encode(), new.encode()))


def diagnostics(result):
    return [
        line for line in result.err.splitlines() if re.match(r"In file|\S+:\d+:| +\d* \||\d+ \w+ gen", line)
    ]


@pytest.mark.parametrize("sandbox", ["", "plain"])
def test_only_a_source_that_is_edited_is_precompiled(workspace, sandbox):
    workspace.env["PYBUILD_SANDBOX"] = sandbox
    program(workspace.write({"app/other.cc": INCLUDES}))
    assert not (workspace.root / "pybuild-out/_shortcuts").exists()
    assert steps(edit(workspace)) == ["prepare", "finish"]
    assert steps(edit(workspace)) == ["finish"]
    assert workspace.build(*FAST).ran == []

    workspace.restart()
    assert workspace.build(*FAST).ran == []
    workspace.write({"app/inc/unused.h": "// Edited.\n", "app/inc/new.h": ""})
    assert workspace.build(*FAST).ran == []
    assert steps(edit(workspace)) == ["finish"]

    workspace.write({"app/inc/value.h": "constexpr int value = 2;\n"})
    assert (steps(workspace.build(*FAST, "-s")), value(workspace)) == (["whole", "whole"], 2)
    assert (steps(edit(workspace)), value(workspace)) == (["prepare", "finish"], 2)
    workspace.pybuild("clean")
    assert not list(workspace.home.glob(".cache/pybuild/workspaces/*/execroot/*/_shortcuts"))


def test_a_build_without_the_flag_never_uses_its_result(workspace):
    program(workspace)
    assert workspace.build().ran == workspace.build(*FAST).ran == []
    for between in (lambda: None, workspace.restart, lambda: workspace.pybuild("clean")):
        assert shortcuts(edit(workspace)) == 1
        between()
        assert steps(workspace.build("//...", "-s")) == ["whole"]
        assert workspace.build(*FAST).ran == []

    edit(workspace)
    workspace.build()
    assert "it was last built with --fast_recompile" in workspace.pybuild("explain").out


def test_the_disk_cache_comes_first(workspace):
    edit(program(workspace), text="int undone;\n")
    replace(workspace, "int undone;\n", "")
    assert workspace.build(*FAST).ran == []


PROBING = '#if __has_include("late.h")\n#define value 2\n#else\n#define value 1\n#endif\n'
CHANGES = {
    "a header": ({}, {"app/inc/value.h": "#pragma once\nconstexpr int value = 2;\n"}),
    "a header that hides another": ({}, {"app/value.h": "constexpr int value = 2;\n"}),
    "what a header asks for": ({"header": PROBING}, {"app/inc/late.h": ""}),
    "what the source asks for": (
        {"includes": '#include "unused.h"\n' + PROBING + '#include "unused.h"\n'},
        {"app/late.h": ""},
    ),
    "a flag": (
        {"header": "#ifndef value\n#define value 1\n#endif\n"},
        {".pybuildrc": "build --copt=-Dvalue=2"},
    ),
}


@pytest.mark.parametrize("with_an_edit", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_never_missed(workspace, change, with_an_edit):
    start, files = CHANGES[change]
    assert (shortcuts(edit(program(workspace, **start))), value(workspace)) == (1, 1)
    workspace.write(files)
    result = edit(workspace) if with_an_edit else workspace.build(*FAST, "-s")
    assert (steps(result), value(workspace)) == (["whole"], 2)


def test_a_header_that_changed_behind_an_ordinary_build(workspace):
    edit(program(workspace))
    workspace.write({"app/inc/value.h": "#pragma once\nconstexpr int value = 2;\n"}).build()
    assert (steps(edit(workspace)), value(workspace)) == (["prepare", "finish"], 2)


def test_headers_of_the_host(workspace, tmp_path):
    sdk = tmp_path / "sdk"
    for folder in ("first", "second"):
        (sdk / folder).mkdir(parents=True)
    (sdk / "second/sdk.h").write_text("#define value 1\n")
    workspace.write({".pybuildrc": f"build --sandbox_add_mount_pair={sdk}:/sdk"})
    program(workspace, 'copts = ["-I/sdk/first", "-I/sdk/second"]', "#include <sdk.h>\n")
    for number, path in (2, "second/sdk.h"), (3, "first/sdk.h"):
        edit(workspace)
        (sdk / path).write_text(f"#define value {number}\n")
        assert (steps(workspace.build(*FAST, "-s")), value(workspace)) == (["whole"], number)
        assert (shortcuts(edit(workspace)), value(workspace)) == (1, number)


def test_the_leading_includes_mean_what_they_did(workspace):
    includes = (
        "\ufeff/* A comment. */\r\n#define STEP \\\r\n 10\r\n"
        '#ifdef STEP\r\n#include "once.h"\r\n#else\r\n#error\r\n#endif\r\n'
        '#define NAME a\r\n#include "value.h"\r\n'
        '#undef NAME\r\n#define NAME b\r\n#include "value.h" // Again.\r\n'
        'int between;\r\n#include "once.h"\r\n'
        'static_assert(__LINE__ == 16 && same(base, __BASE_FILE__) && same(base, "app/main.cc"));\r\n'
        "constexpr int value = a + b + __COUNTER__;\r\n"
    )
    once = """
        #pragma once
        constexpr const char *base = __BASE_FILE__;
        constexpr bool same(const char *a, const char *b) { return *a == *b && (!*a || same(a + 1, b + 1)); }
    """
    program(workspace.write({"app/once.h": once}), "", includes, "constexpr int NAME = STEP + __COUNTER__;\n")
    assert (steps(edit(workspace)), value(workspace)) == (["prepare", "finish"], 23)
    replace(workspace, " 10", " 20")
    assert (steps(edit(workspace)), value(workspace)) == (["prepare", "finish"], 43)


def test_a_source_that_includes_itself(workspace):
    includes = '#ifndef AGAIN\n#define AGAIN\n#include "main.cc"\n#undef AGAIN\n#endif\n'
    source = "#ifdef AGAIN\nconstexpr int value = 1;\n#else\nint main() { return value; }\n#endif\n"
    program(workspace).write({"app/main.cc": includes + source}).build(*FAST)
    for old, new in (1, 2), (2, 3):
        replace(workspace, f"= {old}", f"= {new}")
        assert (shortcuts(workspace.build(*FAST)), value(workspace)) == (1, new)


@pytest.mark.parametrize(
    ("header", "text", "copts", "said"),
    [
        ("", "int f() { int unused; return 0; }", [], "unused variable"),
        ("", "int f() { int unused; return 0; }", ["-Werror=unused-variable"], "unused variable"),
        ("template <class T> int f(T t) { return t.no; }", "int x = f(1), y = f('1');", [], "2 errors"),
        ("static int f() { return 0; }", "#undef USE", [], "unused function"),
        ("", "#undef USE", ["-Wunused-macros"], "macro is not used"),
    ],
)
def test_diagnostics_are_the_same(workspace, header, text, copts, said):
    use = "#ifdef USE\nint used = f();\n#endif\n" if "static" in header else ""
    use = "#ifdef USE\n#endif\n" if "-Wunused-macros" in copts else use
    includes = '#include "unused.h"\n#define USE\n' + INCLUDES + "// HERE\n" + use
    workspace.write({"app/value.h": f"constexpr int value = 1;\n{header}\n"})
    assert shortcuts(edit(program(workspace, f"copts = {copts}", includes))) == 1
    replace(workspace, "// HERE", text)
    quick = workspace.build(*FAST, "--disk_cache=", code=None)
    workspace.pybuild("clean")
    whole = workspace.build(code=quick.code)
    assert diagnostics(quick) == diagnostics(whole)
    assert said in quick.err


@pytest.mark.parametrize(
    ("copts", "pragma", "is_error"),
    [
        (["-Werror"], "", True),
        ([], '_Pragma("GCC diagnostic error \\"-Wunused\\"")', True),
        (["-Wno-error=unused-private-field", "-Werror"], "", False),
    ],
)
def test_an_unused_private_field_fails_a_build_as_usual(workspace, copts, pragma, is_error):
    header = f"""
        #pragma GCC diagnostic push
        {pragma}
        class Box {{ int field = 0; public: int get(); }};
        #pragma GCC diagnostic pop
        constexpr int value = 1;
    """
    includes = INCLUDES + "int Box::get() { return field; }\n"
    program(workspace.write({"app/value.h": header}), f"copts = {copts}", includes)
    for expected in ["prepare", "whole"], ["whole"]:
        result = edit(workspace)
        assert (steps(result) == expected) == is_error
        assert ("no effect on app/main.cc: -Wunused-private-field is an error" in result.err) == is_error
    replace(workspace, "return field", "return 0")
    assert bool(workspace.build(*FAST, code=None).code) == is_error


def test_pragmas_that_a_precompiled_header_forgets(workspace):
    push = '#define M 1\n#pragma push_macro("M")\n'
    program(workspace)
    closed = '#pragma pop_macro("M")\n#pragma GCC visibility push(hidden)\n#pragma GCC visibility pop\n'
    workspace.write({"app/inc/unused.h": "#include <vector>\n" + push + closed})
    replace(workspace, INCLUDES, INCLUDES + '#include "unused.h"\n')
    assert shortcuts(edit(workspace)) == 1
    for text in (
        push,
        "#pragma GCC visibility push(hidden)\n",
        "#pragma clang diagnostic push\n",
        '#pragma clang section text="own"\n',
        "#define M 1\n#pragma clang deprecated(M)\n",
    ):
        workspace.write({"app/inc/unused.h": text}).build(*FAST)
        result = edit(workspace)
        assert f"would forget its includes' {text.splitlines()[-1]}" in result.err
        assert not shortcuts(result)


def test_a_templates_variable_that_the_source_defines(workspace):
    header = "template <class T> struct Box { static int n; };\ninline int get() { return Box<int>::n; }\n"
    includes = INCLUDES + "template <class T> int Box<T>::n = 3;\n#define value get()\n"
    program(workspace.write({"app/value.h": header}), 'copts = ["-Wno-undefined-var-template"]', includes)
    assert (shortcuts(edit(workspace)), value(workspace)) == (0, 3)


def test_a_warning_that_stays_costs_one_try(workspace):
    program(workspace)
    assert steps(edit(workspace, text="static int unused;\n")) == ["prepare", "finish", "whole"]
    assert steps(edit(workspace)) == ["whole"]
    replace(workspace, "static ", "")
    assert steps(edit(workspace)) == ["whole"]
    assert steps(edit(workspace)) == ["finish"]


def test_a_warning_in_a_header_is_shown_each_time(workspace):
    program(workspace.write({"app/value.h": "#warning Look.\nconstexpr int value = 1;\n"}))
    for expected in ["prepare", "whole"], ["whole"]:
        result = edit(workspace)
        assert steps(result) == expected
        assert "In file included from app/main.cc:1:\n" in result.err


def test_includes_that_cannot_stand_alone_are_tried_once(workspace):
    program(workspace, "", INCLUDES + "}\n", "constexpr int value = 1;\nnamespace open {\n")
    assert steps(edit(workspace)) == ["prepare", "whole"]
    assert steps(edit(workspace)) == ["whole"]


def test_layering_is_still_checked(workspace):
    build = """
        cc_library(name = "far", hdrs = ["far.h"])
        cc_library(name = "near", hdrs = ["near.h"], deps = [":far"])
        cc_library(name = "main", srcs = ["main.cc"], deps = [":near"], features = ["layering_check"])
    """
    files = {"app/BUILD": build, "app/far.h": "", "app/near.h": '#include "app/far.h"\n'}
    workspace.write(
        files | {"app/main.cc": '#include "app/near.h"\n// app/far.h\n#if 0\n#include "app/far.h"\n#endif\n'}
    )
    workspace.build(*FAST)
    assert shortcuts(edit(workspace)) == 1
    replace(workspace, "#if 0", "#if 1")
    assert "does not directly depend on a module exporting" in workspace.fails(*FAST)


def test_beside_a_precompiled_header_of_the_targets(workspace):
    build = """
        load("@pybuild//rules:defs.bzl", "cc_precompiled_header")
        cc_precompiled_header(name = "common", hdr = "common.h")
        cc_binary(name = "main", srcs = ["main.cc", "value.h"], deps = [":common"])
    """
    files = {"app/value.h": "constexpr int value = base + 1;\n", "app/common.h": "constexpr int base = 1;\n"}
    workspace.write(files | {"app/BUILD": build, "app/main.cc": INCLUDES + "int main() { return value; }\n"})
    workspace.build(*FAST)
    assert (shortcuts(edit(workspace)), value(workspace)) == (1, 2)
    workspace.write({"app/common.h": "constexpr int base = 5;\n"}).build(*FAST)
    assert (steps(edit(workspace)), value(workspace)) == (["prepare", "finish"], 6)


def test_no_file_is_named_by_where_it_was_precompiled(workspace):
    header = (
        "inline int twice(int x) { return 2 * x; }\nconst int value = twice(__builtin_FILE()[0] == '/');\n"
    )
    assert (shortcuts(edit(program(workspace, 'copts = ["-g"]', header=header))), value(workspace)) == (1, 0)
    code = workspace.output("app/_objs/main/main.o").read_bytes()
    assert b"value.h" in code and b"/proc/self" not in code and b".prefix" not in code


@pytest.mark.parametrize("copts", [[], ["-ffile-prefix-map=other=place"]])
def test_a_headers_name_is_spelled_as_usual(workspace, copts):
    workspace.write({"app/file.h": "#define HERE __FILE__\nconstexpr int value = sizeof(HERE);\n"})
    usual = value(program(workspace, f"copts = {copts}", '#include "app/file.h"\n'))
    assert (shortcuts(edit(workspace)), value(workspace)) == (1, usual)


@pytest.mark.parametrize("name", ["state", "prepared"])
def test_damage_costs_only_time(workspace, name):
    edit(program(workspace))
    workspace.restart()
    (file,) = workspace.root.glob(f"pybuild-out/_shortcuts/*/{name}")
    file.unlink()
    file.write_text("[1, 2]")
    edit(workspace)
    assert (shortcuts(edit(workspace)), value(workspace)) == (1, 1)


def test_the_work_and_the_disk_are_bounded(workspace, monkeypatch):
    sources = [f"app/{letter}.cc" for letter in "abcde"]
    program(workspace.write(dict.fromkeys(sources, INCLUDES)))
    assert shortcuts(workspace.write(dict.fromkeys(sources, INCLUDES + "\n")).build(*FAST)) == 4

    states = list(workspace.root.glob("pybuild-out/_shortcuts/*/state"))
    monkeypatch.setattr(prepared, "MOST_BYTES", 2.5 * states[0].stat().st_size)
    assert steps(edit(workspace)) == ["prepare", "finish"]
    assert len(list(workspace.root.glob("pybuild-out/_shortcuts/*/state"))) == 2
    assert steps(edit(workspace)) == ["finish"]


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("--spawn_strategy=local", "with --spawn_strategy=local"),
        ("--check_determinism", "with --check_determinism"),
        ("--collect_code_coverage", "on sources whose coverage is measured"),
        ("--copt=-fsanitize-ignorelist=app/value.h", "on sources with a list of paths"),
        ("--copt=-w", "on sources that are compiled with -w"),
        ("--copt=-fmodules-decluse", "on sources with a flag that may hide what they read"),
    ],
)
def test_it_says_where_it_has_no_effect(workspace, flag, said):
    files = {"app/BUILD": 'cc_library(name = "main", srcs = ["main.cc", "value.h"])', "app/value.h": ""}
    workspace.write(files | {"app/main.cc": INCLUDES}).build(*FAST, flag)
    result = edit(workspace, flag)
    assert f"--fast_recompile has no effect {said}" in result.err
    assert not shortcuts(result)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("", 0),
        ("int x;\n#include <a>\n", 0),
        ("// a\n\n#include <a>\n\n// b\n#define B\nint x;\n", 3),
        ("/* a\n#include <a>\n*/\n # include <b>\n", 4),
        ("// a \\\n#include <a>\nint x;\n", 0),
        ("#include <a>\n#include <b> /* b\n*/ int x;\n", 1),
        ('#define A "/*"\n#include <a>\nint x;\n', 2),
        ("#include <a>\n#if A\n#include <b>\nint x;\n#endif\n", 1),
        ("#if A\n#include <a>\n#elif B\n#error b\n#endif\n#if C\n#endif\n", 5),
        ("#include <a>\n#pragma pack(1)\n#include <b>\n", 1),
        ("#include <a>\n#line 9\n#include <b>\n", 1),
        ("#include <a>\n// b\rint x;\n#include <b>\n", 1),
        ("#include <a>\n// b \\ \n#include <b>\n", 1),
        ("#endif\n#include <a>\n", 0),
    ],
)
def test_where_the_leading_includes_end(text, lines):
    command = ["awk", "-v", "macros=1", "-f", CHECKOUT / "rules/cc/leading_includes.awk"]
    assert int(subprocess.check_output(command, input=text.encode(), env={"LC_ALL": "C"})) == lines
