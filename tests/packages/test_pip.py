"""pip.parse, against an index in a folder."""

import platform
import shutil

import pytest

MODULE = """
    pip = use_extension("@rules_python//python/extensions:pip.bzl", "pip")
    pip.parse(hub_name = "pypi", python_version = "3.12", requirements_lock = "//:requirements.txt", %s)
    use_repo(pip, "pypi")
"""
BUILD = """
    load("@pypi//:requirements.bzl", "requirement")
    load("@rules_python//python/entry_points:py_console_script_binary.bzl", "py_console_script_binary")
    py_test(name = "t", srcs = ["t.py"], deps = [%s])
"""


def write(user, requirements, deps='"@pypi//app"', test="import app", attributes="", rules=""):
    files = {"MODULE.bazel": MODULE % attributes, "BUILD": BUILD % deps + f"    {rules}", "t.py": test}
    return user.write(files | {"requirements.txt": requirements})


def installed(user):
    found = user.store.glob("wheels/*/lib/*/site-packages/*.dist-info")
    return sorted(path.name.partition("-")[0] for path in found)


def test_a_target_gets_what_its_wheels_need_and_nothing_else_is_fetched(user, index, executor):
    needs = ["Base.Lib", "fast; extra == 'fast'", "docs; extra == 'docs'", "old; python_version < '3.12'"]
    needs += ["socks; extra == 'socks'", "new; python_version >= '3.12'"]
    extras = "".join(f"Provides-Extra: {name}\n" for name in ("fast", "docs", "socks"))
    app = index.wheel("my-app", metadata=extras + "\n".join(f"Requires-Dist: {need}" for need in needs))
    requirements = app.replace("my-app", "my-app[fast]")
    requirements += index.wheel("base-lib", metadata="Requires-Dist: my-app")
    requirements += index.wheel("socks") + "    # via\n    #   -r in.txt\n    #   my-app\n"
    requirements += index.wheel("new", "1.0").replace(" \\", " ; python_version < '3.12' \\")
    requirements += index.wheel("new", "2.0").replace(" \\", " ; python_version >= '3.12' \\")
    requirements += "".join(map(index.wheel, ["fast", "docs", "old"]))
    test = """
        import importlib.metadata, importlib.util, os, my_app, base_lib, fast, socks, new
        assert new.VERSION == importlib.metadata.version("new") == "2.0"
        assert os.path.exists(importlib.util.cache_from_source(my_app.__file__))
    """
    write(user, requirements, 'requirement("My.App")', test).test()
    assert installed(user) == ["base_lib", "fast", "my_app", "new", "socks"]
    remote = user.test("//...", "--nocache_test_results", *executor)
    assert [entry["runner"] for entry in remote.actions] == ["remote"]


def test_the_wheel_is_chosen_for_the_target_python_and_an_old_glibc(user, index):
    lines = [
        index.wheel("app", files={"app.py": f"TAG = '{tag}'"}, tag=f"{tag}_{platform.machine()}")
        for tag in ("cp311-cp311-manylinux_2_28", "cp312-cp312-manylinux_2_17", "cp312-cp312-manylinux_2_31")
    ]
    requirement = "app==1.0 " + " ".join(line.split()[-1] for line in lines)
    write(user, requirement, test="import app\nassert app.TAG == 'cp312-cp312-manylinux_2_17'").test()


def test_scripts_programs_and_pth_files(user, index):
    files = {
        "app.pth": "inner",
        "inner/tool.py": "import sys\ndef main(): print('script', *sys.argv[1:])",
        "app-1.0.data/scripts/native": "#!/bin/sh\necho program",
    }
    rules = """py_console_script_binary(name = "tool", pkg = "@pypi//app")
    py_console_script_binary(name = "other", pkg = "@pypi//app", script = "native")
    py_console_script_binary(name = "typo", pkg = "@pypi//app", tags = ["manual"])
    COMMAND = "($(location :tool) a; $(location :other)) >$@"
    genrule(name = "g", outs = ["o"], cmd = COMMAND, tools = [":tool", ":other"])
    """
    requirement = index.wheel("app", files=files, entry_points="[console_scripts]\ntool = tool:main")
    child = "import subprocess, sys\nsubprocess.run([sys.executable, '-c', 'import tool'], check=True)"
    write(user, requirement, test=child, rules=rules).test()
    assert user.read("o") == "script a\nprogram\n"
    assert user.pybuild("run", ":tool", "--", "b").out == "script b\n"
    assert "no script 'typo'; it has tool, native" in user.fails(":typo")


def test_a_new_version_reruns_and_another_user_gets_hits_offline(user, make_user, index, tmp_path):
    cache = f"--disk_cache={tmp_path / 'shared'}"
    write(user, index.wheel("app")).test("//...", cache)
    newer = index.wheel("app", "2.0")
    assert write(user, newer).test("//...", cache).ran == ["//:t"]
    assert write(user, "unused==1\n" + newer).test("//...", cache).ran == []

    other = write(make_user("clone", "other_home"), newer)
    other.pybuild("fetch")
    shutil.rmtree(index.folder)
    other.restart()
    assert other.test("//...", cache).ran == []


def test_the_files_own_options_apply_and_hashes_are_optional(user, index):
    index.wheel("app")
    shutil.move(index.folder / "app", user.root / "wheels")
    write(user, b"\xef\xbb\xbf--no-index\r\n--find-links wheels\r\n\r\napp==1.0").test()
    index.wheel("app", files={"app.py": "raise SystemExit(1)"})
    shutil.copytree(index.folder / "app", user.root / "wheels", dirs_exist_ok=True)
    user.test(code=3)


def test_other_bytes_leave_nothing(user, index):
    write(user, index.wheel("app"))
    (wheel,) = index.folder.glob("app/*.whl")
    good = wheel.read_bytes()
    wheel.write_bytes(good[:-9])
    said = user.build(code=None).err
    assert "requirements.txt:1" in said and "app==1.0" in said and "HASHES" in said
    assert "hint: the file is not one that was pinned" in said
    assert [path.name for path in (user.store / "wheels").iterdir()] == ["partial.lock"]
    wheel.write_bytes(good)
    user.test()


def test_a_missing_hash_is_asked_for(user, index):
    index.wheel("app")
    assert "hint: give it a --hash" in write(user, "--require-hashes\napp==1.0").build(code=None).err


def test_a_missing_dependency_and_an_unsupported_attribute_are_named(user, index):
    requirement = index.wheel("app", metadata="Requires-Dist: setuptools")
    assert "app==1.0 needs setuptools" in write(user, requirement).fails()
    assert (
        "does not support the attribute 'netrc'" in write(user, requirement, attributes='netrc = "x"').fails()
    )


# As small as a build backend can be. It is published under a well-known one's name.
BACKEND = """
import zipfile
def build_wheel(folder, *_, **__):
    exec(open("settings.py").read(), settings := {})
    name = f"app-1.0-{settings['tag']}.whl"
    files = {
        "app.py": settings["code"],
        "app-1.0.dist-info/METADATA": "Metadata-Version: 2.1\\nName: app\\nVersion: 1.0\\n",
        "app-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n",
        "app-1.0.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(zipfile.ZipInfo(path), text)
    return name
"""


def source(index, tag="py3-none-any", code="''", requires=("flit-core",)):
    project = f'[build-system]\nrequires = {list(requires)}\nbuild-backend = "flit_core"'
    return index.source("app", {"pyproject.toml": project, "settings.py": f"tag = '{tag}'\ncode = {code}"})


def test_a_source_archive_is_built_with_the_pinned_backend(user, index):
    requirement = source(index)
    said = write(user, requirement).build(code=None).err
    assert "no wheel of app==1.0" in said and "pin its build backend" in said
    requirement += index.wheel("flit-core", files={"flit_core.py": BACKEND})
    write(user, requirement).test()
    said = write(user, "--only-binary :all:\n" + requirement).build(code=None).err
    assert "'--only-binary :all:' in requirements.txt:1 forbids building one" in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tag": "cp312-cp312-linux_x86_64"}, "is not pure Python"),
        ({"code": "str(__import__('time').time_ns())"}, "two builds of it give different wheels"),
        ({"requires": ["flit-core", "wheel>=0.1"]}, "hint: pin wheel in this file"),
    ],
)
def test_one_that_cannot_be_reproduced_is_refused(user, index, options, message):
    write(user, source(index, **options) + index.wheel("flit-core", files={"flit_core.py": BACKEND}))
    said = user.build(code=None).err
    assert "app==1.0" in said and message in said
    assert installed(user) == ["flit_core"]


def test_included_files_are_watched_and_a_constraint_pins_what_is_needed(user, index):
    index.wheel("app", metadata="Requires-Dist: base")
    index.wheel("base")
    index.wheel("base", "2.0")
    (user.root / "more").mkdir()
    shutil.move(index.folder / "app", user.root / "more/wheels")
    write(user, "-r more/app.txt\n--use-feature=fast-deps", test="import base; assert base.VERSION == '1.0'")
    user.write(
        {"more/app.txt": "-fwheels\n-c pins.txt\napp", "more/pins.txt": "app==1.0\nbase==1.0\nidle==1"}
    )
    said = user.test().err
    assert said.count("requirements.txt:2: '--use-feature fast-deps' has no effect") == 1
    assert installed(user) == ["app", "base"]
    assert "there is no package" in user.fails("@pypi//base")
    user.write({"more/pins.txt": "app==1.0\nbase==2.0"}).test(code=3)
    user.restart()
    user.write({"more/pins.txt": "app==1.0\nbase==1.0"}).test()
    user.restart()
    user.write({"more/pins.txt": "app==1.0\nbase==2.0"}).test(code=3)


def test_no_binary_and_only_binary_choose_between_wheel_and_source(user, index):
    hashes = index.wheel("app", files={"app.py": "print('wheel')"}).rstrip()
    code = "'print(\"source\")'\n__import__('os').system('$CC speedups.c')"
    hashes += " " + source(index, code=code).split()[-1] + "\n"
    lines = hashes + index.wheel("flit-core", files={"flit_core.py": BACKEND})

    def run(options="", attributes="", code=0):
        return write(user, options + lines, attributes=attributes).pybuild("run", ":t", code=code)

    user.env["PIP_NO_BINARY"] = "app"
    first = run()
    assert first.out == "wheel\n" and "PIP_NO_BINARY is ignored" in first.err
    built = run("--no-binary :all:\n")
    assert built.out == "source\n" and "which has wheels of flit_core" in built.err
    assert "without the parts that it tried to compile" in built.err
    # Both are at hand now, so only the choice's key tells them apart.
    shutil.rmtree(index.folder)
    argument = 'extra_pip_args = ["--no-binary", "App"]'
    assert run("", argument).out == "source\n"
    assert run("--only-binary=app\n", argument).out == "wheel\n"
    said = run("--no-binary=app\n", "download_only = True", code=1).err
    assert "'--no-binary app' in requirements.txt:1 asks for app==1.0" in said and "download_only" in said


def test_a_wheel_names_the_wheels_that_it_does_not_require(make_user, index):
    user = make_user(toolchains=("python", "auditwheel", "patchelf"))
    lines = index.wheel("left-out", metadata="Requires-Dist: indirect\n")
    lines += index.wheel("indirect") + index.wheel("asked")
    module = """
        pip = use_extension("@rules_python//python/extensions:pip.bzl", "pip")
        pip.parse(hub_name = "pypi", python_version = "3.12", requirements_lock = "//:requirements.txt")
        use_repo(pip, "pypi")
    """
    build = """
        load("@rules_python//python:packaging.bzl", "py_wheel")
        py_library(name = "lib", deps = ["@pypi//left_out", "@pypi//asked"])
        py_wheel(name = "w", distribution = "w", version = "1", deps = [":lib"], requires = ["Asked"])
    """
    said = user.write({"MODULE.bazel": module, "requirements.txt": lines, "BUILD": build}).build().err
    assert said.count("WARNING") == 1 and 'add "left-out" to requires' in said


def test_whl_filegroup_takes_files_of_an_installed_wheel(user, index):
    files = {"app/include/app.h": "#define APP 0", "app/__init__.py": "", "app-1.0.data/scripts/run": ""}
    files |= {"app-1.0.data/headers/more.h": "", "app-1.0.data/data/share/a.txt": ""}
    rules = """load("@rules_python//python:pip.bzl", "whl_filegroup")
    whl_filegroup(name = "headers", whl = "@pypi//app:whl", pattern = "app/include")
    whl_filegroup(name = "rest", whl = "@pypi//app:whl", pattern = "app-1.0.data")
    cc_library(name = "app", hdrs = [":headers"], includes = ["headers/app/include"])
    cc_test(name = "c", srcs = ["c.c"], deps = [":app"])
    genrule(name = "unzip", srcs = ["@pypi//app:whl"], outs = ["o"], cmd = "cp $< $@")
    """
    write(user, index.wheel("app", files=files), rules=rules)
    user.write({"c.c": "#include <app.h>\nint main(void) { return APP; }"}).test(":c", ":rest", "@pypi//...")
    rest = user.output("rest/app-1.0.data")
    assert sorted(str(path.relative_to(rest)) for path in rest.rglob("*.*")) == [
        "data/share/a.txt",
        "headers/more.h",
    ]
    assert not (rest / "scripts").exists()
    assert "keeps no archive of the wheel app" in user.fails(":unzip")
