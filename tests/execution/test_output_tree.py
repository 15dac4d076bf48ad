"""The output tree changes only when it should, and says so where it cannot be reached."""

import shutil

RULES = """
    def _outputs(ctx):
        written, filled, link = [ctx.actions.declare_file(name) for name in ("written", "filled", "link")]
        ctx.actions.write(written, ctx.attr.text)
        ctx.actions.expand_template(template = written, output = filled)
        ctx.actions.symlink(output = link, target_file = ctx.file.src)
        copy = ctx.actions.declare_file("copy")
        args = ctx.actions.args().add(ctx.attr.text).use_param_file("%s", use_always = True)
        ctx.actions.run_shell(command = "cat $1 > " + copy.path, arguments = [args], outputs = [copy])
        return DefaultInfo(files = depset([filled, link, copy]))

    outputs = rule(_outputs, attrs = {"text": attr.string(), "src": attr.label(allow_single_file = True)})

    def _deep(ctx):
        folder = ctx.actions.declare_directory("deep")
        command = "cd {0}; mkdir -p {1}; touch {1}f".format(folder.path, "d/" * 1100)
        ctx.actions.run_shell(outputs = [folder], command = command)
        return DefaultInfo(files = depset([folder]))

    deep = rule(_deep)
"""
COPY = 'genrule(name = "g", srcs = ["s"], outs = ["o"], cmd = "cp $< $@")'


def test_a_dry_run_writes_no_output(workspace):
    def choose(name):
        build = f'load(":rules.bzl", "outputs")\noutputs(name = "o", text = "{name}", src = "{name}")'
        return workspace.write({"rules.bzl": RULES, "BUILD": build, name: name})

    def outputs():
        return {path.name: path.read_text().strip() for path in workspace.output("").iterdir()}

    choose("cached").build()
    choose("present").build()
    for name, commands in (("cached", 0), ("new", 1)):
        assert f"{commands} action" in choose(name).build("//...", "--dry_run").err
        assert set(outputs().values()) == {"present"}
    workspace.build("//...", "--dry_run", "-c", "opt")
    assert set(outputs().values()) == {"present"}
    assert workspace.build().ran == ["//:o"]
    assert set(outputs().values()) == {"new"}


def test_a_very_deep_output_is_cleaned_and_restored(workspace):
    workspace.write({"rules.bzl": RULES, "BUILD": 'load(":rules.bzl", "deep")\ndeep(name = "d")'}).build()
    workspace.pybuild("clean")
    assert workspace.build().ran == []
    assert workspace.output("deep/" + "d/" * 1100 + "f").exists()
    workspace.pybuild("clean")


def test_a_folder_in_place_of_the_link_is_named(workspace):
    workspace.write({"BUILD": COPY, "s": "one"}).build()
    link = workspace.root / "pybuild-bin"
    real = link.resolve()
    link.unlink()
    shutil.copytree(real, link)
    assert (
        f"pybuild-bin is not a link of pybuild's, so it is left as it is; what belongs there is in {real}"
        in workspace.build().err
    )


def test_a_cache_inside_the_workspace_holds_no_package(workspace):
    workspace.env["XDG_CACHE_HOME"] = str(workspace.root / ".cache")
    workspace.write({"p/BUILD": COPY.replace("cmd", 'tags = ["local"], cmd'), "p/s": ""}).build()
    assert workspace.pybuild("query", "//...").out == "//p:g\n"
