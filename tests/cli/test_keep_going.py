"""What is said of many failures at once."""


def test_packages_that_load_one_missing_file_give_one_error(workspace):
    files = {f"p{number}/BUILD": 'load("//:gone.bzl", "x")' for number in range(6)}
    workspace.write({**files, "BUILD": 'filegroup(name = "fine")'})
    error = workspace.fails("-k", "//...")
    assert error.count("ERROR") == 1
    assert "the same happens at p1/BUILD:1:1, p2/BUILD:1:1, p3/BUILD:1:1 and 2 more" in error
    assert "analysis succeeded for the 1 target that loaded" in error
    assert workspace.pybuild("query", "-k", "//...", code=3).err.count("gone.bzl") <= 2


def test_repositories_that_fail_for_one_reason_give_one_error(workspace):
    files = {
        "MODULE.bazel": 'sdk = use_repo_rule("//:sdk.bzl", "sdk")\nsdk(name = "a")\nsdk(name = "b")',
        "sdk.bzl": 'sdk = repository_rule(lambda ctx: fail("set SDK"))',
        "BUILD": '[filegroup(name = each, srcs = ["@%s//:x" % each]) for each in ["a", "b"]]',
    }
    error = workspace.write(files).fails("-k", "//...")
    assert error.count("ERROR") == 1 and "this stops 2 targets: //:a, //:b" in error
    assert workspace.pybuild("fetch", "-k", code=1).err.count("ERROR") == 1


def test_different_mistakes_each_give_their_error(workspace):
    build_file = """
        filegroup(name = "a", srcs = ["//:one"], testonly = True)
        filegroup(name = "b", srcs = ["@nowhere//:two"])
        filegroup(name = "fine")
        filegroup(name = "hidden", tags = ["manual"])
        alias(name = "one", actual = "//absent")
    """
    error = workspace.write({"BUILD": build_file}).fails("-k", "//...")
    assert error.count("ERROR") == 2 and "analysis succeeded for 1 of 4 targets" in error
    assert "analysis succeeded" not in workspace.fails("//...")
    assert "Analyzed 2 targets" in workspace.build("--nobuild", ":fine", ":hidden").err
