"""`query --output=build` and `xml`, and the kinds of dependency."""

import pytest
from insight.varied_targets import FILES


@pytest.fixture
def ask(workspace):
    workspace.write(FILES)
    return lambda *args: workspace.pybuild("query", *args).out.replace(f"{workspace.root}/", "")


def test_rules_as_a_build_file_would_call_them(ask):
    lines = ask("//app:app + //app:m_files + //lib:*", "--output=build").splitlines()
    assert lines[:14] == [
        "# app/BUILD:2:6",
        "thing(",
        '  name = "app",',
        '  tags = ["manual", "z"],',
        '  deps = ["//lib:other"],',
        '  moved = "//lib:base",',
        '  tool = "//lib:base",',
        r'  text = "é<\"\x01" + select({"//lib:opt": "fast", "//conditions:default": "slow"}),',
        '  lists = {"k": ["z", "a"]},',
        ")",
        "# Rule app instantiated at (most recent call last):",
        "#   app/BUILD:2:6 in <toplevel>",
        "",
        "# app/BUILD:13:13",
    ]
    assert lines[16:19] == [
        '  generator_name = "m",',
        '  generator_function = "_files",',
        '  generator_location = "app/BUILD:13:13",',
    ]
    # What the package gives every rule is left out.
    assert lines[25:28] == [
        '  name = "base",',
        '  deps = select({"//lib:opt": ["//lib:fast.txt"], "//conditions:default": ["@nick//:e.txt"]}),',
        ")",
    ]


def test_xml(ask):
    assert (
        ask("//app:app + //lib:BUILD + //lib:base + //lib:friends", "--output=xml")
        == """\
<?xml version="1.1" encoding="UTF-8" standalone="no"?>
<query version="2">
    <rule class="thing" location="app/BUILD:2:6" name="//app:app">
        <string name="name" value="app"/>
        <list name="tags">
            <string value="manual"/>
            <string value="z"/>
        </list>
        <list name="deps">
            <label value="//lib:other"/>
        </list>
        <label name="moved" value="//lib:base"/>
        <label name="tool" value="//lib:base"/>
        <string configurable="yes" name="text"/>
        <dict name="lists">
            <pair>
                <string value="k"/>
                <list>
                    <string value="z"/>
                    <string value="a"/>
                </list>
            </pair>
        </dict>
        <rule-input name="//lib:base"/>
        <rule-input name="//lib:opt"/>
        <rule-input name="//lib:other"/>
        <rule-input name="//kit:pen"/>
    </rule>
    <source-file location="lib/BUILD:1:1" name="//lib:BUILD" package_contains_errors="false">
        <load name="//:rules.bzl"/>
        <load name="//:info.bzl"/>
        <feature name="f"/>
        <package-group name="//lib:friends"/>
        <visibility-label name="//lib:friends"/>
    </source-file>
    <rule class="thing" location="lib/BUILD:5:6" name="//lib:base">
        <string name="name" value="base"/>
        <list name="deps">
            <label value="//lib:fast.txt"/>
            <label value="@nick//:e.txt"/>
        </list>
        <rule-input name="//lib:fast.txt"/>
        <rule-input name="//lib:opt"/>
        <rule-input name="@nick//:e.txt"/>
        <rule-input name="//kit:pen"/>
        <rule-default-setting name="f"/>
    </rule>
    <package-group location="lib/BUILD:3:14" name="//lib:friends">
        <list name="includes"/>
        <list name="packages">
            <string value="//kit"/>
            <string value="//app/..."/>
            <string value="-//app/no"/>
        </list>
    </package-group>
</query>
"""
    )
    assert '<string name="text" value=""/>' in ask("//lib:base", "--output=xml", "--xml:default_values")


def test_odd_characters_in_xml(ask, workspace):
    workspace.write({"BUILD": r'filegroup(name = "é<&>", tags = ["\"\n\001"])'})
    answer = ask("//:all", "--output=xml")
    assert 'name="//:é&lt;&amp;&gt;"' in answer and 'value="&quot;&#10;&#1;"' in answer


def test_xml_of_a_select(ask, workspace):
    rules = 'r = rule(lambda _: [], attrs = {"l": attr.string_list(), "s": attr.string(), "t": attr.label()})'
    rules += '\neither = lambda a, b: select({"//lib:opt": a, "//conditions:default": b})'
    build = """
        load(":r.bzl", "either", "r")
        r(name = "a", l = ["-X", "x"] + either(["-X"], None), s = either("a", None), t = either("y", None))
    """
    workspace.write({"BUILD": build, "r.bzl": rules})
    answer = ask("//:a", "--output=xml")
    assert answer.count('<string value="-X"/>') == 2
    assert '<string configurable="yes" name="s"/>' in answer and '<label name="t" value="//:y"/>' in answer


def test_a_byte_that_is_not_utf8_is_printed(workspace):
    workspace.write({"BUILD": r'genrule(name = "g", outs = ["o"], cmd = "echo a\377b")'})
    for command in (("query", "--output=build"), ("aquery",)):
        assert "a\udcffb" in workspace.process(*command, ":g", errors="surrogateescape").out
    assert "a&#255;b" in workspace.pybuild("query", "--output=xml", ":g").out


def test_a_loaded_file_keeps_its_visibility_and_a_rule_needs_its_licence(ask, workspace):
    build = """
        load(":z.bzl", "Z")
        package(default_package_metadata = [":licence"])
        exports_files(["z.bzl"])
        filegroup(name = "licence", package_metadata = [])
        filegroup(name = "a")
    """
    workspace.write({"BUILD": build, "z.bzl": "Z = 1"})
    assert '<visibility-label name="//visibility:public"/>' in ask("//:*", "--output=xml")
    assert ask("deps(//:a)") == "//:a\n//:licence\n" and ask("deps(//:a)", "--noimplicit_deps") == "//:a\n"


ANSWERS = {
    "deps(//app:lacking)": "//app:gone.txt //app:lacking //lib:friends",
    "deps(//app:lacking,1) --nonodep_deps": "//app:gone.txt //app:lacking",
    "kind(source,//app:gone.txt)": "//app:gone.txt",
    "deps(//kit:offer)": "//kit:offer //kit:type",
    "deps(//app:noting)^//kit:all": "//kit:pen //kit:type",
    "deps(//app:noting)^//kit:all --noimplicit_deps": "",
    "deps(//app:alien)^//kit:all --notool_deps": "//kit:type",
    "labels(deps,//lib:base)": "//lib:fast.txt @nick//:e.txt",
    "//lib:base --consistent_labels": "@@//lib:base",
    "attr(generator_function,_files,//...)": "//app:m_files //app:n_files",
    "attr(generator_name,'^(m|n_files)$',//...)": "//app:m_files //app:n_files",
    "attr(features,f,//...)": "",
}


def test_what_is_followed_and_how_it_is_named(ask):
    assert {text: " ".join(ask(*text.split()).split()) for text in ANSWERS} == ANSWERS
