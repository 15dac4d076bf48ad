"""REPO.bazel. The expected values are Bazel 9's."""

RULE = """
def _show(ctx):
    print(ctx.label.name, ctx.features, ctx.disabled_features, ctx.attr.testonly)

show = rule(_show, attrs = {"dep": attr.label()})
"""
LOAD = 'load("//:show.bzl", "show")\n'


def test_a_package_and_then_a_rule_refine_the_defaults(workspace):
    files = {
        "REPO.bazel": 'repo(features = ["x", "-y", "z"], default_testonly = 1, default_visibility = [":g"])',
        "show.bzl": RULE,
        "BUILD": LOAD + 'show(name = "top", dep = "//p:own")\npackage_group(name = "g", packages = ["//"])',
        "p/BUILD": LOAD
        + 'package(features = ["y", "-z", "-v"], default_testonly = False)\n'
        + 'show(name = "own", features = ["v"])\n'
        + 'show(name = "chosen", features = select({"//conditions:default": ["w"]}))',
    }
    assert sorted(workspace.write(files).build().printed) == [
        'chosen ["w", "x", "y"] ["v", "z"] False',
        'own ["v", "x", "y"] ["z"] False',
        'top ["x", "z"] ["y"] True',
    ]
    workspace.restart()
    workspace.write({"REPO.bazel": 'repo(default_visibility = ["//:g"])'})
    assert workspace.build(":top").printed[-1] == "top [] [] False"


def test_ignored_folders_have_no_packages_and_no_files(workspace):
    files = {
        "REPO.bazel": 'ignore_directories(["**/node_*", "a/*/gen"])',
        "BUILD": 'print(glob(["a/**", "node_*"]))',
        **{f"{folder}/BUILD": 'fail("loaded")' for folder in ("node_x", "q/node_y/z", "a/b/gen")},
        **dict.fromkeys(["node_file", "a/gen/kept", "a/c/gen/gone"], ""),
    }
    assert workspace.write(files).build().printed == ['["a/gen/kept", "node_file"]']
    assert "there is no package" in workspace.fails("//q/node_y/z:all")


def test_a_mistake_names_the_file(workspace):
    for text in ("repo(feature = [])", "ignore_directories(1)", "glob([])"):
        assert "REPO.bazel" in workspace.write({"REPO.bazel": text, "BUILD": ""}).fails()
