"""What a rule's implementation is given, and what it can do."""

import pytest


def one_rule(workspace, body, attrs="", call="", options="", before="", build=""):
    """Declares //p:t, of a rule whose implementation is `body`."""
    indented = "".join(f"    {line.strip()}\n" for line in body.strip().splitlines())
    definition = f"r = rule(_impl, attrs = {{{attrs}}}, {options})"
    return workspace.write(
        {
            "p/r.bzl": f"{before}\ndef _impl(ctx):\n{indented}{definition}\n",
            "p/BUILD": f'load(":r.bzl", "r")\nr(name = "t", {call})\n{build}',
            "p/a.txt": "A\n",
            "p/b.txt": "B\n",
        }
    )


SRCS = {"attrs": '"srcs": attr.label_list(allow_files = True)', "call": 'srcs = ["a.txt", "b.txt"]'}
ARGS = {
    'add("-o", files[0]).add(3, format = "n=%s")': "-o p/a.txt 'n=3'",
    'add_all("-i", files, format_each = "@%s")': "-i @p/a.txt @p/b.txt",
    'add_all("-i", []).add_all("-j", [], omit_if_empty = False)': "-j",
    'add_all(depset(files), before_each = "-I", terminate_with = "--")': "-I p/a.txt -I p/b.txt --",
    "add_all(files, map_each = _folder, uniquify = True)": "p",
    "add_all(files, map_each = _some)": "x y",
    "add_all([1, 2], map_each = lambda n: 't' * n, allow_closure = True)": "t tt",
    'add_joined("-l", files, join_with = ",", format_joined = "+%s")': "-l +p/a.txt,p/b.txt",
    'add("a b").add("it\'s")': "'a b' 'it'\\''s'",
    "add(True).add(None)": "true None",
    'add("a b").set_param_file_format("multiline")': "a b",
    'add("--k", "v").add("--f").set_param_file_format("flag_per_line")': "--k=v --f",
}


def test_args(workspace):
    before = (
        'def _folder(f): return f.dirname\ndef _some(f): return ["x", "y"] if f.basename == "a.txt" else None'
    )
    body = f"files = ctx.files.srcs\nouts = [ctx.actions.declare_file(str(i)) for i in range({len(ARGS)})]\n"
    body += "".join(f"ctx.actions.write(outs[{i}], ctx.actions.args().{c})\n" for i, c in enumerate(ARGS))
    one_rule(workspace, body + "return DefaultInfo(files = depset(outs))", before=before, **SRCS).build(
        "//p:t"
    )
    assert {call: " ".join(workspace.read(f"p/{i}").splitlines()) for i, call in enumerate(ARGS)} == ARGS


def test_a_directory_is_expanded_into_a_parameter_file_when_its_reader_runs(workspace):
    body = """
        tree, out = ctx.actions.declare_directory("tree"), ctx.actions.declare_file("out")
        ctx.actions.run_shell(outputs = [tree], command = "cd %s; mkdir d; touch z d/y" % tree.path)
        args = ctx.actions.args().add_all([tree], map_each = _name).use_param_file("%s", use_always = True)
        ctx.actions.run_shell(inputs = [tree], outputs = [out], arguments = [args],
            command = "cp $1 " + out.path)
        return DefaultInfo(files = depset([out]))
    """
    one_rule(workspace, body, before="def _name(f): return f.tree_relative_path").build("//p:t")
    assert workspace.read("p/out") == "d/y\nz\n"


def test_files_and_expansion(workspace):
    body = """
        a, out = ctx.files.srcs[0], ctx.actions.declare_file("d/o.tar.gz")
        ctx.actions.write(out, "")
        print(a.path, a.short_path, a.dirname, a.is_source, a.owner.name, a)
        print(out.short_path, out.basename, out.extension,
              out.path == ctx.bin_dir.path + "/p/d/o.tar.gz", out)
        print(ctx.expand_location("$(location a.txt) $$(rootpath :b.txt) $$X $(Y)"))
        print(ctx.expand_make_variables("x", "$(A) $(COMPILATION_MODE) $(D) $$", {"A": "1"}))
        print(ctx.build_file_path, ctx.attr.srcs[0], ctx.features, ctx.disabled_features)
    """
    one_rule(workspace, body, SRCS["attrs"], SRCS["call"] + ', features = ["on", "-off"]')
    assert workspace.build("//p:t", "--define=D=$(E)", "--define=E=2", "--features=off").printed == [
        "p/a.txt p/a.txt p True a.txt <source file p/a.txt>",
        "p/d/o.tar.gz o.tar.gz gz True <generated file p/d/o.tar.gz>",
        "p/a.txt $p/b.txt $$X $(Y)",
        "1 fastbuild 2 $",
        'p/BUILD <input file target //p:a.txt> ["on"] ["off"]',
    ]


def test_defaults_name_files_and_follow_other_attributes(workspace):
    attrs = """
        "which": attr.string(),
        "_fixed": attr.label(default = "a.txt", allow_single_file = True),
        "_chosen": attr.label(default = _choose, allow_single_file = True),
        "_merger": attr.label(default = configuration_field("coverage", "output_generator")),
    """
    body = "print(ctx.file._fixed.path, ctx.file._chosen.path, ctx.attr._merger)"
    before = 'def _choose(which): return Label(which + ".txt")'
    one_rule(workspace, body, attrs, 'which = "b"', before=before, build='exports_files(["b.txt"])')
    assert workspace.build("//p:t").printed == ["p/a.txt p/b.txt None"]


@pytest.mark.parametrize("outputs", ['{"sum": "%{name}.%{kind}"}', "_outputs"])
def test_implicit_outputs_are_targets(workspace, outputs):
    body = """
        ctx.actions.expand_template(template = ctx.files.srcs[0], output = ctx.outputs.sum,
            substitutions = {"A": "Z"})
    """
    before = 'def _outputs(name, kind): return {"sum": name + "." + kind}'
    attrs = SRCS["attrs"] + ', "kind": attr.string(default = "md5")'
    one_rule(workspace, body, attrs, SRCS["call"], f"outputs = {outputs}", before).build("//p:t.md5")
    assert workspace.read("p/t.md5") == "Z\n"


def test_an_initializer_rewrites_attributes(workspace):
    before = """
def _init(name, srcs = [], note = None):
    return {"srcs": srcs + ["b.txt"], "note": "%s:%s" % (name, srcs[0].name)}
"""
    attrs = SRCS["attrs"] + ', "note": attr.string()'
    body = "print(ctx.attr.note, [f.path for f in ctx.files.srcs], ctx.attr.tags)"
    one_rule(workspace, body, attrs, 'srcs = ["a.txt"], tags = ["x"]', "initializer = _init", before)
    assert workspace.build("//p:t").printed == ['t:a.txt ["p/a.txt", "p/b.txt"] ["x"]']


def test_output_groups_and_validations(workspace):
    body = """
        extra, check = ctx.actions.declare_file("extra"), ctx.actions.declare_file("check")
        ctx.actions.write(extra, "extra")
        ctx.actions.run_shell(inputs = ctx.files.srcs, outputs = [check],
            command = "grep A p/a.txt >" + check.path)
        return OutputGroupInfo(extra = [extra], _validation = depset([check]))
    """
    one_rule(workspace, body, build='filegroup(name = "above", srcs = [":t"])', **SRCS).build("//p:t")
    assert not workspace.output("p/extra").exists()
    said = workspace.build("//p:t", "--output_groups=+extra,+absent").err
    assert "no target has the group 'absent'" in said and "'extra'" not in said
    assert workspace.read("p/extra") == "extra"
    assert "//p:t" in workspace.write({"p/a.txt": "other"}).fails("//p:above")


def test_every_rule_has_output_groups(workspace):
    body = 'print([(type(d[DefaultInfo]), "x" in d[OutputGroupInfo]) for d in ctx.attr.srcs])'
    one_rule(workspace, body, SRCS["attrs"], 'srcs = [":g"]', build='filegroup(name = "g")')
    assert workspace.build("//p:t").printed == ['[("DefaultInfo", False)]']


def test_a_make_variable_cannot_be_its_own_value(workspace):
    workspace.write({"BUILD": 'genrule(name = "g", outs = ["o"], cmd = "echo $(A) >$@")'})
    assert "defined in terms of itself" in workspace.fails(":g", "--define=A=x$(A)")


def test_a_generated_script_runs_and_sees_an_empty_directory(workspace):
    body = """
        empty, out = ctx.actions.declare_directory("empty"), ctx.actions.declare_file("out")
        ctx.actions.run_shell(outputs = [empty], command = "true")
        ctx.actions.run(executable = ctx.files.srcs[0], inputs = [empty], outputs = [out],
            arguments = [empty.path, out.path])
        return DefaultInfo(files = depset([out]))
    """
    script = r"""genrule(name = "g", outs = ["s.sh"], cmd = "printf '#!/bin/sh\\nls -a $$1 >$$2' >$@")"""
    one_rule(workspace, body, SRCS["attrs"], 'srcs = [":g"]', build=script).build("//p:t")
    assert workspace.read("p/out") == ".\n..\n"


def test_a_tool_brings_its_runfiles(workspace):
    body = """
        script = "#!/bin/sh\\ncd $0.runfiles; cat %s/p/a.txt top/b" % ctx.workspace_name
        ctx.actions.write(ctx.outputs.executable, script, is_executable = True)
        return DefaultInfo(runfiles = ctx.runfiles(ctx.files.srcs[:1],
            root_symlinks = {"top/b": ctx.files.srcs[1]}))
    """
    user = 'genrule(name = "g", tools = [":t"], outs = ["o"], cmd = "$(location :t) >$@")'
    one_rule(workspace, body, options="executable = True", build=user, **SRCS).build("//p:g")
    assert workspace.read("p/o") == "A\nB\n"


def test_a_group_of_one_file_is_a_tool(workspace):
    build = """
        filegroup(name = "tool", srcs = ["tool.sh"])
        genrule(name = "g", tools = [":tool"], outs = ["o"], cmd = "$(location :tool) >$@")
    """
    workspace.write({"BUILD": build, "tool.sh": "#!/bin/sh\necho hi"}).build("//:all")
    assert workspace.read("o") == "hi\n"


@pytest.mark.parametrize(
    ("body", "attrs", "call", "message"),
    [
        ('ctx.actions.declare_file("o")', "", "", "no action makes the declared file p/o"),
        (
            'o = ctx.actions.declare_file("o")\n[ctx.actions.write(o, t) for t in "ab".elems()]',
            "",
            "",
            "already",
        ),
        ('ctx.actions.write(ctx.files.srcs[0], "")', *SRCS.values(), "cannot be an output"),
        ('ctx.actions.declare_file("../o")', "", "", "invalid file name"),
        ('return "text"', "", "", "must return providers"),
        ("ctx.attr.srcs[0][OutputGroupInfo]", *SRCS.values(), "does not have the provider OutputGroupInfo"),
        ("pass", '"n": attr.int(mandatory = True)', "", "needs the attribute 'n'"),
        ("pass", '"s": attr.string(values = ["one"])', 's = "onn"', "did you mean 'one'"),
        ("pass", '"d": attr.label()', 'd = "a.txt"', "is a file"),
        ("pass", '"d": attr.label(allow_files = [".c"])', 'd = "a.txt"', "ends in .c"),
        (
            "pass",
            '"d": attr.label(providers = [RunEnvironmentInfo])',
            'd = "@platforms//os"',
            "does not provide",
        ),
    ],
)
def test_a_rule_is_held_to_the_contract(workspace, body, attrs, call, message):
    err = one_rule(workspace, body, attrs, call).fails("//p:t")
    assert message in err and "//p:t" in err
