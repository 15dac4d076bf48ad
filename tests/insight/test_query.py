"""`pybuild query`, and the text and JSON of `aquery`."""

import json
import random

import pytest

from pybuild.errors import UserError
from pybuild.query import syntax

FILES = {
    "rules.bzl": """
        load(":names.bzl", "SUFFIX")

        def _check(ctx):
            script = ctx.actions.declare_file(ctx.label.name + SUFFIX)
            ctx.actions.write(script, "#!/bin/sh", is_executable = True)
            return [DefaultInfo(executable = script)]

        check_test = rule(_check, test = True, attrs = {
            "deps": attr.label_list(allow_files = True),
            "words": attr.string_list(),
            "_tool": attr.label(default = "//:tool", allow_files = True),
        })
    """,
    "names.bzl": 'SUFFIX = ".sh"',
    "BUILD": 'exports_files(["tool"])',
    "tool": "",
    "lib/BUILD": """
        package(default_visibility = ["//app:__pkg__"])
        config_setting(name = "opt", values = {"compilation_mode": "opt"})
        genrule(name = "base", srcs = ["base.txt"], outs = ["base.out"], cmd = "cp $< $@")
        genrule(
            name = "mid",
            srcs = ["base.out"] + select({":opt": ["fast.txt"], "//conditions:default": []}),
            outs = ["mid.out"],
            cmd = "cat $(SRCS) > $@",
        )
        alias(name = "other", actual = ":mid", visibility = ["//visibility:private"])
    """,
    "lib/base.txt": "",
    "lib/fast.txt": "",
    "app/BUILD": """
        load("//:rules.bzl", "check_test")
        check_test(name = "one", deps = ["//lib:mid"], size = "small", words = ["a"] + select({
            "//lib:opt": ["b"], "//conditions:default": ["c"],
        }))
        check_test(name = "two", deps = ["//lib:base"], flaky = True)
        check_test(name = "by_hand", tags = ["manual"])
        test_suite(name = "every")
        test_suite(name = "quick", tests = [":one", ":two"], tags = ["small"])
    """,
}
ANSWERS = {
    "//app:all": "//app:by_hand //app:every //app:one //app:quick //app:two",
    "deps(//lib:mid)": "//lib:base //lib:base.out //lib:base.txt //lib:fast.txt //lib:mid //lib:opt",
    "deps(//app:two, 1)": "//:tool //app:two //lib:base",
    "deps(//app:two, 0)": "//app:two",
    "rdeps(//lib/..., //lib:base.txt)": "//lib:base //lib:base.out //lib:base.txt //lib:mid //lib:other",
    "rdeps(//app:one, //lib:base, 1)": "//lib:base //lib:base.out",
    "somepath(//app:one, //lib:base.txt)": "//app:one //lib:mid //lib:base.out //lib:base //lib:base.txt",
    "somepath(//lib:base, //app:one)": "",
    "allpaths(//app:quick, //lib:base.out)": "//app:one //app:quick //lib:base.out //lib:mid",
    "kind('source file', deps(//lib:mid))": "//lib:base.txt //lib:fast.txt",
    "kind(generated, //lib:*)": "//lib:base.out //lib:mid.out",
    "filter('o$', //app:all)": "//app:two",
    r"attr(words, '^\[a, b\]$', //...)": "//app:one",
    "attr(words, 'b, c', //...)": "",
    "attr(flaky, 1, //...)": "//app:two",
    "attr(visibility, private, //lib:all)": "//lib:other",
    "labels(srcs, //lib:mid)": "//lib:base.out //lib:fast.txt",
    "labels(outs, //lib:mid)": "//lib:mid.out",
    "tests(//app:every)": "//app:one //app:two",
    "tests(//app:quick + //lib:all)": "//app:one",
    "//app:one + //app:two ^ //app:two": "//app:two",
    "//app:one union (//app:two intersect //app:two) except //app:one": "//app:two",
    "let x = set(//app:one '//app:two') in ($x - //app:one) + ($x ^ //app:one)": "//app:one //app:two",
    "siblings(//:tool)": "//:BUILD //:tool",
    "same_pkg_direct_rdeps(//lib:mid)": "//lib:mid.out //lib:other",
    "some(//lib:all, 2)": "//lib:base //lib:mid",
    "visible(//app:one, //lib:mid + //lib:other)": "//lib:mid",
    "loadfiles(//app:one)": "//:names.bzl //:rules.bzl",
    "kind(source, buildfiles(//app:one))": "//:BUILD //:names.bzl //:rules.bzl //app:BUILD",
}


@pytest.fixture
def tree(workspace):
    return workspace.write(FILES)


def test_the_language(tree):
    assert {text: " ".join(tree.pybuild("query", text).out.split()) for text in ANSWERS} == ANSWERS
    assert (
        tree.pybuild("query", "deps(:two, 1)", "--noimplicit_deps", cwd="app").out
        == "//app:two\n//lib:base\n"
    )


def test_the_forms_of_an_answer(tree):
    def answer(form, text="deps(//lib:base)"):
        return tree.pybuild("query", text, f"--output={form}").out

    assert answer("label_kind") == "genrule rule //lib:base\nsource file //lib:base.txt\n"
    assert answer("location").startswith(f"{tree.root}/lib/BUILD:3:8: genrule rule //lib:base\n")
    assert answer("package", "//...") == "app\nlib\n"
    both = "deps(//app:quick + //app:two) ^ (//app:all + //lib:all)"
    assert answer("minrank", both).split("\n")[:4] == [
        "0 //app:quick",
        "1 //app:one",
        "1 //app:two",
        "2 //lib:base",
    ]
    chain = "//lib:base + //lib:base.out + //app:two + //app:one + //lib:mid"
    assert "1 //lib:base\n" in answer("minrank", chain) and "3 //lib:base\n" in answer("maxrank", chain)
    ordered = tree.pybuild("query", chain, "--order_output=full").out.split()
    assert ordered == ["//app:two", "//app:one", "//lib:mid", "//lib:base.out", "//lib:base"]
    (mid,) = json.loads(answer("json", "//lib:mid"))
    assert mid["dependencies"] == ["//lib:base.out", "//lib:fast.txt", "//lib:opt"]
    assert mid["attributes"]["srcs"]["concatenate"][1]["select"]["//lib:opt"] == ["//lib:fast.txt"]
    tree.write({"q/BUILD": "filegroup(name = 'a\"b', srcs = ['BUILD'])"})
    assert '"//q:a\\"b" -> "//q:BUILD"' in answer("graph", "//q:*")


def test_mistakes(tree):
    assert "did you mean 'deps'" in tree.pybuild("query", "dep(//lib)", code=2).err
    assert "deps(//a\n          ^" in tree.pybuild("query", "deps(//a", code=2).err
    assert "no regular expression" in tree.pybuild("query", "kind('(', //...)", code=2).err
    assert "nested" in tree.pybuild("query", "(" * 5000, code=2).err
    assert "did you mean 'mid'" in tree.pybuild("query", "//lib:midd", code=7).err
    tree.fails("//lib:midd")
    tree.write({"bad/BUILD": 'filegroup(name = "bad", srcs = ["//gone:x", "//:tool"])'})
    assert "bad/BUILD:1" in tree.pybuild("query", "deps(//bad)", code=7).err
    assert tree.pybuild("query", "-k", "deps(//bad)", code=3).out == "//:tool\n//bad:bad\n"


def test_a_question_and_its_answer_in_files(tree):
    tree.write({"lib/question": "deps(:base,\n  1)\n"})
    assert not tree.pybuild("query", "--query_file=question", "--output_file=answer", cwd="lib").out
    assert (tree.root / "lib/answer").read_text() == "//lib:base\n//lib:base.txt\n"
    assert "either" in tree.pybuild("query", "//...", "--query_file=lib/question", code=2).err
    assert "either" in tree.pybuild("query", code=2).err


def test_long_chains_and_cycles(workspace):
    rule = '[alias(name = "a%d" % i, actual = "a%d" % ((i + 1) % 2000)) for i in range(2000)]'
    workspace.write({"BUILD": rule})
    assert len(workspace.pybuild("query", "somepath(:a0, :a1999)").out.split()) == 2000
    assert workspace.pybuild("query", "tests(:a0)" + " + :a1" * 2000).out == "//:a1\n"


def test_no_text_crashes_the_parser_or_the_evaluator(tree):
    chance = random.Random(0)
    noise = [
        *"()(),,=+-^'\"$ \n\0é[*\\",
        "let",
        "in",
        "set",
        "$x",
        "9" * 5000,
        "a{99999999999}",
        "(?au)",
        "@@",
        "::",
    ]
    noise += [*syntax.FUNCTIONS, "//...", "//lib:*", "''", "\ud800", "'-//lib'", "..", "@no//x"]
    valid = []
    for _ in range(5000):
        words = (
            chance.choice(list(ANSWERS)).replace("(", " ( ").replace(")", " ) ").replace(",", " , ").split()
        )
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(words) + 1)
            words[at : at + chance.randint(0, 1)] = chance.choices(noise, k=chance.randint(0, 2))
        try:
            syntax.parse(text := " ".join(words))
            valid.append(text)
        except UserError as error:
            assert error.exit_code == 2
    assert 200 < len(valid) < 4000
    for text in sorted(set(valid))[::2]:
        result = tree.pybuild("query", "--", text, code=None)
        assert result.code in (0, 7), (text, result.err)


def test_aquery_shows_commands_in_the_configuration(tree):
    def actions(text, *flags):
        return json.loads(tree.pybuild("aquery", text, "--output=json", *flags).out)

    (mid,) = actions("//lib:mid", "-c", "opt")
    assert "lib/fast.txt" in mid["inputs"] and "lib/fast.txt > pybuild-out/" in mid["arguments"][-1]
    assert "lib/fast.txt" not in actions("//lib:mid")[0]["inputs"]
    assert actions("//lib:other") == actions("//lib:mid.out") == actions("//lib:mid")
    assert [a["target"] for a in actions("mnemonic(Genrule, deps(//app:one))")] == ["//lib:base", "//lib:mid"]
    assert [a["target"] for a in actions("inputs('.*txt', outputs('.*out', //...))")] == ["//lib:base"]
    assert [a["mnemonic"] for a in actions("//app:two")] == ["FileWrite", "SymlinkTree", "TestRunner"]
    assert not {"arguments", "inputs"} & {
        *actions("//lib:mid", "--noinclude_commandline", "--include_artifacts=0")[0]
    }
    assert "  Command Line: /bin/bash -c " in tree.pybuild("aquery", "//lib:base").out
    assert "outside" in tree.pybuild("aquery", "deps(inputs(a, //lib:mid))", code=2).err
    tree.pybuild("aquery", "//lib:none", code=1)
    assert not tree.output("lib/base.out").exists()


def test_aquery_follows_toolchains(workspace):
    workspace.write(
        {
            "MODULE.bazel": 'register_toolchains("//:offer")',
            "rules.bzl": """
                def _kit(ctx):
                    return [platform_common.ToolchainInfo(files = ctx.files.src)]

                def _use(ctx):
                    out = ctx.actions.declare_file("used")
                    inputs = ctx.toolchains["//:type"].files
                    ctx.actions.run_shell(inputs = inputs, outputs = [out], command = ":")
                    return [DefaultInfo(files = depset([out]))]

                kit = rule(_kit, attrs = {"src": attr.label()})
                use = rule(_use, toolchains = ["//:type"])
            """,
            "BUILD": """
                load(":rules.bzl", "kit", "use")
                toolchain_type(name = "type")
                genrule(name = "runtime", outs = ["r"], cmd = "touch $@")
                kit(name = "kit", src = ":runtime")
                toolchain(name = "offer", toolchain_type = ":type", toolchain = ":kit")
                use(name = "use")
            """,
        }
    )
    assert "Target: //:runtime" in workspace.pybuild("aquery", "deps(//:use)").out
    assert "Target: //:runtime" not in workspace.pybuild("aquery", "//:use").out
