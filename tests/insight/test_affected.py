"""`pybuild test --affected_since`."""

import re
import shutil
import subprocess

import pytest
from harness import CHECKOUT

from pybuild.repositories.toolchain.pins import default_pin_file

PASS = "#!/bin/sh\n"
FILES = {
    ".pybuildrc": "try-import %workspace%/config/flags",
    ".gitignore": "*.local\n__pycache__\n",
    "docs/notes.md": "",
    "macros/BUILD": "",
    "macros/inner.bzl": "ARGS = []",
    "macros/outer.bzl": """
        load(":inner.bzl", "ARGS")
        def check(name):
            native.sh_test(name = name, srcs = ["t.sh"], args = ARGS)
    """,
    "lib/BUILD": """
        package(default_visibility = ["//visibility:public"])
        genrule(name = "lib", srcs = ["lib.txt"], outs = ["lib.out"], cmd = "cp $< $@")
    """,
    "lib/lib.txt": "",
    "user/BUILD": 'sh_test(name = "user", srcs = ["t.sh"], data = ["//lib"])',
    "macro/BUILD": 'load("//macros:outer.bzl", "check")\ncheck("macro")',
    "glob/BUILD": 'sh_test(name = "glob", srcs = ["t.sh"], data = glob(["data/**"]))',
    "glob/data/a": "",
    "glob/data/deep/er/b": "",
    "link/BUILD": 'sh_test(name = "link", srcs = ["t.sh"], data = ["via", "folder"])',
    "link/folder/x/y": "",
    "elsewhere/real": "",
    "elsewhere/other": "",
    "manual/BUILD": 'sh_test(name = "manual", srcs = ["t.sh"], tags = ["manual"])',
    "suite/BUILD": 'test_suite(name = "suite", tests = ["//user"])',
    **{f"{name}/t.sh": PASS for name in ("user", "macro", "glob", "link", "manual")},
}
EVERY = "glob link macro user"
CHANGES = [
    ("true", ""),
    ("echo x > docs/notes.md; touch README.md; mkdir user/__pycache__; touch user/__pycache__/x", ""),
    ("echo x > lib/lib.txt", "user"),
    ("echo x > lib/lib.txt; git add lib; git commit -qm edit", "user"),
    ("sed -i s/cp/cp\\ -f/ lib/BUILD", "user"),
    ("""echo 'ARGS = ["x"]' > macros/inner.bzl""", "macro"),
    ("rm glob/data/a", "glob"),
    ("git rm -qr glob/data/deep", "glob"),
    ("git mv glob/data/a docs/a", "glob"),
    ("mkdir -p glob/data/new/er; touch 'glob/data/new/er/é x'", "glob"),
    ("touch glob/data/ignored.local", "glob"),
    ("touch glob/data/deep/BUILD", "glob"),
    ("echo x > elsewhere/real", "link"),
    ("ln -sf other elsewhere/hop", "link"),
    ("rm link/folder/x/y", "link"),
    ("""sed -i 's|"//user"|"//manual"|' suite/BUILD""", "manual"),
    ("echo '# x' > MODULE.bazel", EVERY),
    ("echo >> .pybuildrc", EVERY),
    ("mkdir config; echo 'test --test_arg=x' > config/flags", EVERY),
]


def shell(workspace, command):
    names = {
        f"GIT_{who}_{what}": "t@example.org" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    subprocess.run(["bash", "-ec", command], cwd=workspace.root, env=workspace.env | names, check=True)


def affected(workspace, *flags):
    err = workspace.test("//...", "--affected_since=base", "--nocheck_visibility", *flags).err
    return " ".join(re.findall(r"^//\w+:(\w+) .*PASSED", err, re.MULTILINE))


@pytest.fixture
def tree(make_workspace):
    """The workspace is a folder of the repository, not its top."""
    workspace = make_workspace("repository/workspace").write(FILES)
    shell(workspace, "ln -s real elsewhere/hop; ln -s ../elsewhere/hop link/via")
    shell(workspace, "git init -q ..; git add ..; git commit -qm base; git tag base")
    return workspace


def test_a_change_reaches_its_tests_and_no_others(tree):
    found = []
    for change, _ in CHANGES:
        shell(tree, change)
        found.append((change, affected(tree)))
        shell(tree, "git reset -q --hard base; git clean -qfdx -e 'pybuild-*'")
    assert found == CHANGES


def test_a_pin_reaches_the_users_of_its_toolchain(tree):
    tree.write(
        {"tool/BUILD": 'sh_test(name = "tool", srcs = ["t.sh"], data = ["@llvm//:opt"])', "tool/t.sh": PASS}
    )
    shell(tree, "git add tool; git commit -qm tool; git tag -f base")
    assert affected(tree) == ""
    shutil.copy(default_pin_file(f"{CHECKOUT}/rules"), tree.root / "pybuild-toolchain.json")
    assert "tool" in affected(tree).split()


def test_a_local_repository_is_followed(tree):
    tree.write(
        {
            "MODULE.bazel": """
                bazel_dep(name = "near")
                local_path_override(module_name = "near", path = "../near")
            """,
            "../near/MODULE.bazel": 'module(name = "near")',
            "../near/BUILD": 'exports_files(["f"])',
            "../near/f": "",
            "user/BUILD": 'sh_test(name = "user", srcs = ["t.sh"], data = ["@near//:f"])',
        }
    )
    shell(tree, "git add ..; git commit -qm near; git tag -f base")
    assert affected(tree) == ""
    tree.write({"../near/f": "x"})
    assert affected(tree) == "user"


def test_what_a_deletion_breaks_is_reported(tree):
    shell(tree, "rm lib/lib.txt")
    assert "lib.txt" in tree.test("//user", "--affected_since=base", code=1).err


def test_mistakes(tree, workspace):
    assert "no commit '--output=x'" in tree.test("//...", "--affected_since=--output=x", code=2).err
    ceiling = {"GIT_CEILING_DIRECTORIES": str(workspace.root.parent), "LC_ALL": "C"}
    assert "not a git repository" in workspace.test("//...", "--affected_since=HEAD", code=2, env=ceiling).err
