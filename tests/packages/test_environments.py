"""A Python program sees what it would in an environment that holds just its packages."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from packages.indexes import PLACEHOLDER
from packages.test_lock import RULE

from pybuild.repositories.conda import recording
from pybuild.store.removal import remove

SITE = "lib/python3.12/site-packages"
PIP = """
pip = use_extension("@rules_python//python/extensions:pip.bzl", "pip")
pip.parse(hub_name = "pypi", python_version = "3.12", requirements_lock = "//:requirements.txt")
use_repo(pip, "pypi")
"""


def declare(user, requirements="", conda=(), **files):
    module = PIP + RULE + (f'conda_repository(name = "deps", packages = {list(conda)})' if conda else "")
    user.write({"MODULE.bazel": module, "requirements.txt": requirements})
    user.write({name if name == "BUILD" else f"{name}.py": text for name, text in files.items()})
    if conda:
        user.pybuild("lock")
    return user


def passes_in_every_way(user, executor):
    user.test(":t", "--test_output=errors")
    user.test(":t", "--test_output=errors", "--spawn_strategy=local")
    user.pybuild("run", ":t")
    remote = user.test(":t", "--test_output=errors", "--nocache_test_results", *executor)
    assert [entry["runner"] for entry in remote.actions] == ["remote"]
    user.restart()
    plain = user.test(
        ":t", "--test_output=errors", "--nocache_test_results", env={"PYBUILD_SANDBOX": "plain"}
    )
    assert plain.ran == ["//:t"]


def environments(user):
    return sorted((user.home / ".cache/pybuild/python-environments").glob("*/pybuild-packages.txt"))


def library(folder, name, source, *flags):
    command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", folder / name, f"-L{folder}", *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return (folder / name).read_bytes()


def test_wheels_are_installed_side_by_side(user, index, executor, tmp_path):
    blas = library(tmp_path, "libblas.so", "int blas(void) { return 7; }")
    calls = "int blas(void); int dnn(void) { return blas(); }"
    dnn = library(tmp_path, "libdnn.so", calls, "-lblas", "-Wl,-rpath,$ORIGIN/../blas")
    lines = index.wheel("blas", files={"vendor/__init__.py": "", "vendor/blas/libblas.so": blas})
    lines += index.wheel("dataclasses", files={"dataclasses.py": "raise ImportError('a backport')"})
    lines += index.wheel("unused")
    lines += index.wheel(
        "dnn",
        files={
            "vendor/__init__.py": "",
            "vendor/dnn/__init__.py": "import sys\ndef main(): print(sys.argv[0])",
            "vendor/dnn/libdnn.so": dnn,
            "dnn-1.0.data/data/share/dnn/table": "data",
            "dnn-1.0.data/scripts/documented": '#!python\n"""Text."""\nfrom __future__ import annotations\n'
            "print(__doc__)",
            "dnn-1.0.data/scripts/latin": b"#!python\n# coding: latin-1\nprint(ord('\xe9'))",
            "vendor/script.py": "import beside",
            "vendor/beside.py": "",
        },
        metadata="Requires-Dist: blas\nRequires-Dist: dataclasses",
        entry_points="[console_scripts]\ndnn = vendor.dnn:main",
    )
    test = """
        import ctypes, importlib.metadata, multiprocessing, pathlib, subprocess, sys, tempfile, venv
        from dataclasses import KW_ONLY
        import vendor.dnn
        def output(*command, **options): return subprocess.check_output(command, text=True, **options).strip()
        def call():
            return ctypes.CDLL(pathlib.Path(vendor.dnn.__file__).resolve().with_name("libdnn.so")).dnn()
        if __name__ == "__main__":
            assert multiprocessing.get_context("spawn").Pool(1).apply(call) == 7
            assert open(f"{sys.prefix}/share/dnn/table").read() == "data"
            assert all(file.locate().exists() for file in importlib.metadata.files("dnn"))
            assert not list(importlib.metadata.distributions(name="unused"))
            script = f"{sys.prefix}/bin/dnn"
            assert output("dnn") == output(script, env={}, cwd="/") == script
            assert output("documented") == "Text." and output("latin") == "233"
            output(sys.executable, f"{vendor.__path__[0]}/script.py")
            with tempfile.TemporaryDirectory() as folder:
                venv.create(folder, symlinks=True)
                assert output(f"{folder}/bin/python", "-Bc", "import sys; print(sys.prefix)") == folder
            child = "import vendor.dnn, sys; print(sys.prefix)"
            assert output(sys.executable, "-Bc", child, env={}) == sys.prefix
    """
    declare(user, lines, BUILD='py_test(name = "t", srcs = ["t.py"], deps = ["@pypi//dnn"])', t=test)
    passes_in_every_way(user, executor)


def test_conda_packages_are_installed_and_activated(user, channels, index, executor):
    entry_points = {"noarch": {"type": "python", "entry_points": ["tool = tool:Tool.main"]}}
    channels.add(
        "base", files={"share/word": "found", "etc/conda/env_vars.d/base.json": '{"FIXED": "a \'b"}'}
    )
    others = {
        f"{SITE}/other.py": "",
        f"{SITE}/shared.py": "",
        "etc/conda/activate.d/other.sh": "export OTHER=1",
    }
    channels.add("unrelated", files=others)
    channels.add(
        "tool",
        files={
            f"{SITE}/tool.py": f"import sys\nWORD = '{PLACEHOLDER}/share/word'\n"
            "class Tool: main = lambda: print(sys.argv[0])",
            "etc/conda/activate.d/tool.sh": "echo noise; export SHARED=$CONDA_PREFIX/share OWN=theirs; false",
            "bin/variables": "#!/bin/sh\necho $FIXED $OWN $OTHER $LIST $#",
            "etc/conda/activate.d/list.sh": "export LIST=new:$LIST",
            f"{SITE}/shared.py": "WHO = 'tool'",
            "lib/libz.so.1": "locked",
            "info/link.json": json.dumps(entry_points),
        },
        depends=["base"],
    )
    test = """
        import importlib.util, os, subprocess, sys, shared, tool, wheel
        assert shared.WHO == "tool" and open(f"{sys.prefix}/lib/libz.so.1").read() == "locked"
        assert open(tool.WORD).read() == open(f"{sys.prefix}/share/word").read() == "found"
        assert not importlib.util.find_spec("other") and "OTHER" not in os.environ
        wanted = {"CONDA_PREFIX": sys.prefix, "SHARED": f"{sys.prefix}/share", "FIXED": "a 'b", "OWN": "ours"}
        assert wanted.items() <= os.environ.items()
        assert subprocess.check_output("tool", text=True) == f"{sys.prefix}/bin/tool\\n"
        assert sorted(os.listdir(f"{sys.prefix}/conda-meta")) == ["base-1.0-0.json", "tool-1.0-0.json"]
    """
    build = (
        'py_test(name = "t", srcs = ["t.py"], deps = ["@deps//tool", "@pypi//wheel"], env = {"OWN": "ours"})'
    )
    declare(user, index.wheel("wheel"), ["tool", "unrelated"], BUILD=build, t=test)
    given = {"CONDA_PREFIX": "/another", "FIXED": "/another/x", "OTHER": "given", "LIST": "old"}
    said = user.pybuild("run", "@deps//bin:variables", "--", "--", "x", env=given).out
    assert said == "a 'b theirs given new:old 2\n"
    passes_in_every_way(user, executor)


@pytest.mark.parametrize("step", ["write_bytes", "replace"])
def test_an_interrupted_move_is_finished_later(tmp_path, monkeypatch, step):
    (top := tmp_path / "first").mkdir()
    files = {
        "text": b"/old/a",
        "binary": b"/old/b".ljust(259, b"\0") + b"\0end",
        "pybuild-packages.txt": b"# /old\n",
    }
    for name, content in files.items():
        (top / name).write_bytes(content)
    (top / recording.RECORDED).write_text('{"text": 0, "binary": 255}')
    monkeypatch.setattr(recording, "__file__", top / "relocate.py")

    owner = Path if step == "write_bytes" else os
    real = getattr(owner, step)

    def only_once(*arguments):
        monkeypatch.setattr(owner, step, real)
        real(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(owner, step, only_once)
    with pytest.raises(KeyboardInterrupt):
        recording.main("/old/staged")
    recording.main("/new/place")
    assert (top / "text").read_bytes() == b"/new/place/a"
    assert (top / "binary").read_bytes() == b"/new/place/b".ljust(259, b"\0") + b"\0end"


def test_targets_with_one_set_share_it_through_anybodys_rule(user, index):
    build = """
        load(":wrapper.bzl", "wrapper")
        wrapper(name = "wrapped", dep = "@pypi//a")
        py_test(name = "one", srcs = ["t.py"], main = "t.py", deps = ["@pypi//a", "@pypi//b"])
        py_test(name = "two", srcs = ["t.py"], main = "t.py", deps = ["@pypi//b", ":wrapped"])
        py_test(name = "none", srcs = ["none.py"])
    """
    wrapper = """
        load("@rules_python//python:defs.bzl", "PyInfo")
        def _wrapper(ctx):
            info = PyInfo(transitive_sources = depset(), imports = ctx.attr.dep[PyInfo].imports)
            return [info, DefaultInfo(runfiles = ctx.attr.dep.default_runfiles)]
        wrapper = rule(implementation = _wrapper, attrs = {"dep": attr.label()})
    """
    test = "import a, b, sys\nassert a.__file__.startswith(sys.prefix)"
    declare(user, index.wheel("a") + index.wheel("b"), BUILD=build, t=test, none="")
    user.write({"wrapper.bzl": wrapper}).test()
    (environment,) = environments(user)

    # A new process has a stored analysis, which names a folder that has gone.
    remove(str(environment.parent))
    user.restart()
    assert user.test("//...", "--nocache_test_results").ran == ["//:none", "//:one", "//:two"]


def test_of_two_with_one_name_the_first_is_taken_whole(user, channels, index):
    files = {"app/__init__.py": "", "app/old.py": "", "app-0.9.dist-info/METADATA": "Name: app\nVersion: 0.9"}
    channels.add("app", "0.9", files={f"{SITE}/{path}": text for path, text in files.items()})
    build = """
        [py_binary(name = name, srcs = ["show.py"], main = "show.py", deps = deps) for name, deps in {
            "wheel": ["@pypi//app", "@deps//app"],
            "conda": ["@deps//app", "@pypi//app"],
        }.items()]
    """
    show = """
        import app, importlib.metadata, pkgutil
        print(*(each.version for each in importlib.metadata.distributions(name="app")), end=" ")
        print(*(each.name for each in pkgutil.iter_modules(app.__path__)))
    """
    wheel = index.wheel("app", files={"app/__init__.py": "", "app/new.py": ""})
    declare(user, wheel, ["app"], BUILD=build, show=show)
    result = user.pybuild("run", ":wheel")
    assert result.out == "1.0 new\n" and "app 1.0 and 0.9, and gets 1.0" in result.err
    assert user.pybuild("run", ":conda").out == "0.9 old\n"


def test_conda_modules_for_another_python_are_refused(user, channels):
    channels.add("app", files={"lib/python3.11/site-packages/app.py": ""})
    declare(user, conda=["app"], BUILD='py_test(name = "t", srcs = ["t.py"], deps = ["@deps//app"])', t="")
    assert "@deps//app is for Python 3.11, and this is 3.12" in user.fails()


@pytest.mark.parametrize("way", ["in place", "replaced"])
def test_a_write_to_an_environment_reaches_no_result(user, index, way):
    build = """
        py_test(name = "b", srcs = ["t.py"], main = "t.py", deps = ["@pypi//a", "@pypi//b"])
        py_test(name = "c", srcs = ["t.py"], main = "t.py", deps = ["@pypi//a", "@pypi//c"])
    """
    test = "import a\nassert open(a.__file__).read() == \"VERSION = '1.0'\""
    declare(user, "".join(map(index.wheel, "abc")), BUILD=build, t=test).test(":b")
    (module,) = (each.parent / SITE / "a.py" for each in environments(user))
    for path in (module, module.parent):
        path.chmod(0o755)
    if way == "replaced":
        module.unlink()
    module.write_text("VERSION = '6.6'")
    assert "is restored" in user.test("//...", "--nocache_test_results").err
    assert module.read_text() == "VERSION = '1.0'"


def test_a_folder_of_the_workspace_hides_no_module(workspace, index):
    cases = """
        import multiprocessing, statistics, onnx, lit.own, test.helper
        from calc.calc import ANSWER
        from calc.statistics import OWN
        def test_imports():
            assert statistics.median([1, 9, 4]) == 4 and onnx.VERSION == "1.0"
        def test_child():
            multiprocessing.get_context("spawn").Pool(1).apply_async(test_imports).get(60)
        if __name__ == "__main__":
            test_imports()
    """
    build = """
        py_library(name = "lib", srcs = glob(["**/*.py"], exclude = ["**/*_test.py", "**/conftest.py"]))
        DEPS = [":lib", "@pypi//onnx"]
        TESTS = glob(["**/*_test.py"])
        [py_test(name = "plain%d" % i, srcs = [t], main = t, deps = DEPS) for i, t in enumerate(TESTS)]
        [pytest_test(name = "cases%d" % i, srcs = [t], deps = DEPS) for i, t in enumerate(TESTS)]
        pytest_test(name = "beside", srcs = ["calc/beside.py", "calc/sub/below.py"], deps = DEPS)
    """
    onnx = index.wheel(
        "onnx", files={"onnx/__init__.py": "VERSION = '1.0'", "a.pth": "import types; types.ModuleType"}
    )
    declare(workspace, f"--no-index\n--find-links {index.folder}/onnx\n{onnx}", BUILD=build).write({
        "calc/calc.py": "ANSWER = 1", "calc/statistics.py": "OWN = 1", "calc/onnx.py": "", "calc/near.py": "",
        "calc/beside.py": "def test_beside(): import near", "test/helper.py": "", "onnx/__init__.py": "",
        "lit/__init__.py": "", "lit/own.py": "", "types/own.py": "",
        "calc/sub/below.py": "def test_below(root, calc, sub): pass",
        **{f"{folder}conftest.py": f"import pytest\n@pytest.fixture\ndef {name}(): pass"
           for folder, name in (("", "root"), ("calc/", "calc"), ("calc/sub/", "sub"))},
        **{f"{folder}/a_test.py": cases for folder in ("calc", "onnx", "statistics", "test")},
    })  # fmt: skip
    workspace.test("//...", "--test_output=errors")
