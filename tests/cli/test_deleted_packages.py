"""--deleted_packages."""

LIST = 'genrule(name = "list", srcs = glob(["**/*.in"]), outs = ["list.txt"], cmd = "echo $(SRCS) > $@")'


def test_its_files_go_to_the_package_above(workspace):
    workspace.write({"BUILD": LIST, "1.in": "", "a/BUILD": "", "a/2.in": "", "a/b/BUILD": "", "a/b/3.in": ""})
    # The second round has stored analyses before it.
    for is_new_process in (False, True):
        for flags, listed in ((), "1.in\n"), (("--deleted_packages=a,absent",), "1.in a/2.in\n"):
            workspace.build("//:list", *flags)
            assert workspace.read("list.txt") == listed
            if is_new_process:
                workspace.restart()
    said = workspace.fails("//a:all", "--deleted_packages=//a", "--deleted_packages=")
    assert "--deleted_packages names it" in said
    assert "'a/' is not a package" in workspace.build("--deleted_packages=a/", code=2).err


def test_a_package_of_another_repository(workspace):
    module = (
        'bazel_dep(name = "dep", repo_name = "d")\nlocal_path_override(module_name = "dep", path = "dep")'
    )
    group = 'filegroup(name = "g")'
    workspace.write({"MODULE.bazel": module, "dep/MODULE.bazel": "", "a/BUILD": group})
    workspace.write({"dep/a/BUILD": "broken(", "dep/b/BUILD": group})
    for name in ("@d", "@@dep", "@@dep+"):
        result = workspace.pybuild("query", "//a/... + @d//...", f"--deleted_packages={name}//a")
        assert [label.rpartition("//")[2] for label in result.out.split()] == ["a:g", "b:g"]
        assert result.err == ""
    said = workspace.build("//a:g", "--deleted_packages=@nope//a,@@nope+//a").err
    assert "--deleted_packages names @nope//a, but" in said and "names @@nope+//a, but" in said
