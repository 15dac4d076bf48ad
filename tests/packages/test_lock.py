"""`pybuild lock`, and what a build does when the lock does not answer."""

import json
import shutil

import pytest
from harness import CHECKOUT

from pybuild.repositories.conda.lock import read_lock, write_lock

RULE = 'conda_repository = use_repo_rule("@pybuild//rules:packages.bzl", "conda_repository")\n'
BUILD = 'genrule(name = "g", srcs = ["@deps//app:data"], outs = ["o"], cmd = "cat $(SRCS) >$@")'


def ask(user, *specs, more=""):
    module = f'{RULE}conda_repository(name = "deps", packages = {list(specs)}, {more})\n'
    return user.write({"MODULE.bazel": module, "BUILD": BUILD})


def versions(user, name="deps"):
    (entries,) = json.loads((user.root / "pybuild-lock.json").read_text())["platforms"].values()
    return {each["name"]: each["version"] for each in entries[name]["packages"]}


@pytest.fixture
def locked(user, channels):
    channels.add("base")
    channels.add("other")
    channels.add("app", depends=["base"])
    ask(user, "app", "other").pybuild("lock")
    return user


def test_a_build_never_solves(user, channels):
    channels.add("app")
    said = ask(user, "app").fails()
    assert "MODULE.bazel:2" in said and "@deps is not locked" in said and "run 'pybuild lock'" in said
    assert not (user.root / "pybuild-lock.json").exists()
    assert "+ app 1.0" in user.pybuild("lock").err
    user.build()
    assert user.read("o") == "1.0"
    said = ask(user, "app >=1").fails()
    assert "out of date for @deps" in said and "app >=1" in said and "run 'pybuild lock'" in said


def test_the_lock_has_no_address_and_is_rewritten_only_for_a_change(locked, channels):
    text = (locked.root / "pybuild-lock.json").read_text()
    assert "://" not in text and str(channels.folder) not in text
    shutil.rmtree(channels.folder)
    assert "up to date" in ask(locked, "other", "app").pybuild("lock").err
    assert (locked.root / "pybuild-lock.json").read_text() == text


def test_it_changes_only_what_it_must(locked, channels):
    for name in "base", "other", "app":
        channels.add(name, "2.0", depends=["base"] if name == "app" else [])
    channels.add("new", "1.0", depends=["base"])
    channels.add("new", "2.0", depends=["base >=2"])
    ask(locked, "app", "other", "new").pybuild("lock")
    assert versions(locked) == {"app": "1.0", "base": "1.0", "other": "1.0", "new": "1.0"}
    ask(locked, "app", "other", "new >=2").pybuild("lock")
    assert versions(locked) == {"app": "1.0", "base": "2.0", "other": "1.0", "new": "2.0"}
    assert "- other 1.0" in ask(locked, "app").pybuild("lock").err
    assert versions(locked) == {"app": "1.0", "base": "2.0"}


def test_one_package_is_updated_with_what_it_needs(locked, channels):
    channels.add("base", "2.0")
    channels.add("other", "2.0")
    channels.add("app", "2.0", depends=["base >=2"])
    locked.build()
    assert "app 1.0 -> 2.0" in locked.pybuild("lock", "--update=app").err
    assert versions(locked) == {"app": "2.0", "base": "2.0", "other": "1.0"}
    locked.build()
    assert locked.read("o") == "2.0"
    assert "did you mean 'other'" in locked.pybuild("lock", "--update=othre", code=2).err
    locked.pybuild("lock", "--update_all")
    assert versions(locked)["other"] == "2.0"


def test_a_conflict_names_its_packages_and_leaves_the_lock(locked, channels):
    channels.add("base", "2.0")
    channels.add("modern", depends=["base >=2"])
    channels.add("ancient", depends=["base <2"])
    before = versions(locked)
    said = ask(locked, "modern", "ancient").pybuild("lock", code=1).err
    assert all(word in said for word in ("MODULE.bazel:2", "modern", "ancient", "base"))
    assert versions(locked) == before


def test_the_solution_suits_the_toolchain(user, channels):
    for version in "9.0", "99.0":
        channels.add("libstdcxx", version)
    channels.add("app", "1.0", depends=["libstdcxx", "__glibc >=2.17"])
    channels.add("app", "2.0", depends=["libstdcxx >=99"])
    channels.add("app", "3.0", depends=["__glibc >=2.34"])
    ask(user, "app").pybuild("lock")
    assert versions(user) == {"app": "1.0", "libstdcxx": "9.0"}

    pins = json.loads((CHECKOUT / "rules/toolchains/pin.json").read_text())
    for package in pins["platforms"]["linux-64"]["llvm"]["packages"]:
        if "/libstdcxx-1" in package["file"]:
            package["file"] = "linux-64/libstdcxx-8.0-0.conda"
    user.write({"pybuild-toolchain.json": json.dumps(pins)})
    assert "it has libstdcxx 9.0, and the toolchain has 8.0" in user.fails()


def test_a_package_comes_from_the_first_channel_that_has_it(user, channels):
    channels.add("base")
    channels.add("app", "2.0")
    channels.add("app", "1.0", depends=["base"], channel="ours")
    ask(user, "app", more='channels = ["ours", "conda-forge"]').pybuild("lock")
    user.build()
    assert user.read("o") == "1.0"


@pytest.mark.parametrize(
    ("spec", "more", "message"),
    [
        ("nosuch", "", "nosuch"),
        ("app >=>1", "", "is not a package with a version"),
        ("https://example.com/app.conda", "", "holds no address"),
        ("app", 'channels = ["https://example.com/x"]', "CONDA_CHANNEL_ALIAS"),
        ("app", 'chanels = ["x"]', "did you mean 'channels'"),
    ],
)
def test_a_bad_request_is_explained(user, channels, spec, more, message):
    channels.add("app")
    said = ask(user, spec, more=more).pybuild("lock", code=1).err
    assert message in said and "MODULE.bazel:2" in said


def test_another_modules_repository_is_locked_by_name(user, channels):
    channels.add("app")
    user.write(
        {
            "MODULE.bazel": 'bazel_dep(name = "m")\nlocal_path_override(module_name = "m", path = "m")',
            "m/MODULE.bazel": RULE + 'conda_repository(name = "deps", packages = ["app"])',
            "m/BUILD": BUILD,
        }
    )
    assert "run 'pybuild lock @@m+deps'" in user.fails("@m//:g")
    user.pybuild("lock", "@@m+deps")
    user.build("@m//:g")
    assert "up to date" in user.pybuild("lock").err
    assert "- app 1.0" in user.write({"MODULE.bazel": ""}).pybuild("lock").err


@pytest.mark.parametrize(("format_", "name"), [(1, "jq"), (2, "cuda-version")])
def test_a_lock_of_each_format_opens_whole(tmp_path, format_, name):
    stored = CHECKOUT / f"tests/packages/data/pybuild-lock-{format_}.json"
    saved = tmp_path / "saved.json"
    saved.write_text(stored.read_text().rstrip(), "utf-8-sig", newline="\r\n")
    lock = read_lock(str(saved))
    assert name in [package.name for package in lock["linux-64"]["deps"].packages]
    write_lock(str(saved), lock)
    assert saved.read_bytes() == stored.read_bytes()


def test_a_lock_of_the_first_format_is_left_alone_and_a_future_one_is_refused(user):
    text = (CHECKOUT / "tests/packages/data/pybuild-lock-1.json").read_text()
    ask(user, "bison", "fmt", "jq >=1.7", "libpng", "pyyaml", more='archspec = "x86_64"')
    assert "up to date" in user.write({"pybuild-lock.json": text}).pybuild("lock").err
    assert (user.root / "pybuild-lock.json").read_text() == text
    user.write({"pybuild-lock.json": text.replace('"format": 1', '"format": 3')})
    assert "a newer pybuild wrote it" in user.pybuild("lock", code=36).err


def test_the_packages_python_is_the_very_one_that_the_workspace_asks_for(user, channels):
    for version in "3.12.1", "3.12.2":
        channels.add("python", version)
    index = channels.folder / "conda-forge/noarch/repodata.json"
    channels.add("app", depends=["python"])
    index.write_text(index.read_text().replace('"build": "0"', '"build": "0_cpython"'))
    ask(user, "app").pybuild("lock")
    assert versions(user)["python"] == "3.12.2"
    with open(user.root / "MODULE.bazel", "a") as module:
        module.write('python = use_extension("@rules_python//python/extensions:python.bzl", "python")\n')
        module.write('python.toolchain(python_version = "3.12.1")')
    assert "its Python 3.12.2, and the workspace asks for 3.12.1: run 'pybuild lock'" in user.build().err
    assert "python 3.12.2 -> 3.12.1" in user.pybuild("lock").err
    assert "WARNING" not in user.build().err


def test_a_damaged_lock_is_explained(locked):
    path = locked.root / "pybuild-lock.json"
    path.write_text("<<<<<<< HEAD\n" + path.read_text())
    for said in locked.build(code=None).err, locked.pybuild("lock", code=36).err:
        assert "pybuild-lock.json:1" in said and "the lock is not JSON" in said
