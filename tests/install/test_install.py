"""Each way of installing pybuild gives one that builds a library outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from harness import CHECKOUT

FILES = {
    "BUILD": 'load("@pybuild//rules:defs.bzl", "opencl_bc_lib")\n'
    'opencl_bc_lib(name = "lib", srcs = ["f.cl"])',
    "f.cl": "float f(float x) { return x + 1; }",
}
# The dependencies and the build backend come from the tests' own environment, which saves minutes.
PIP_OPTIONS = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]


def run(*argv, **options):
    return subprocess.run([str(word) for word in argv], check=True, **options)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository with the files that make the package."""
    folder = tmp_path_factory.mktemp("source")
    for name in "pybuild", "rules":
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", ".gitignore", "README.md":
        if (CHECKOUT / name).exists():
            shutil.copy(CHECKOUT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in ["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "Start"]:
        run(*git, *command)
    return folder


@pytest.mark.parametrize("kind", ["folder", "wheel", "git"])
def test_an_install_builds_a_library(kind, source, workspace, tmp_path):
    pip, requirement = [sys.executable, "-m", "pip"], f"git+{source.as_uri()}" if kind == "git" else source
    if kind == "wheel":
        run(*pip, "wheel", *PIP_OPTIONS, "--wheel-dir", tmp_path, source)
        (requirement,) = tmp_path.glob("*.whl")

    environment = tmp_path / "venv"
    venv.create(environment, symlinks=True)
    (site_packages,) = environment.glob("lib/python*/site-packages")
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = environment / "bin/python"
    run(python, "-m", "pip", "install", *PIP_OPTIONS, "--no-compile", "--ignore-installed", requirement)

    env = {name: value for name, value in workspace.env.items() if name != "PYTHONPATH"}
    workspace.share_cache().write(FILES)
    run(
        environment / "bin/pybuild",
        "install",
        "--prefix",
        tmp_path / "out",
        "//:lib",
        cwd=workspace.root,
        env=env,
    )
    assert (tmp_path / "out/lib/lib.amdgcn.bc").read_bytes().startswith(b"BC\xc0\xde")
    where = "from pybuild.loading.repositories import RULES_DIR; print(RULES_DIR)"
    assert run(python, "-I", "-c", where, capture_output=True, text=True).stdout.startswith(
        str(site_packages)
    )


@pytest.fixture
def wrapper(tmp_path):
    """pybuildw beside a Python that only records how it was called."""
    root = tmp_path / "a checkout"
    root.mkdir()
    shutil.copy(CHECKOUT / "pybuildw", root)
    (root / "pyproject.toml").touch()
    python = tmp_path / "python"
    python.write_text(
        '#!/bin/sh\ncase "$*" in\n'
        '  *"-m venv"*) mkdir -p "$5/bin"; cp "$0" "$5/bin/python"; echo venv >&2 ;;\n'
        '  *"-m pip"*) echo pip; exit "${PIP_STATUS:-0}" ;;\n'
        '  *"-m pybuild"*) shift 3; printf "[%s]" "$PWD" "$@"; exit 3 ;;\n'
        "esac\n"
    )
    python.chmod(0o755)

    def call(*args, script=root / "pybuildw", **env):
        env = os.environ | {"PYBUILD_PYTHON": str(python)} | env
        return subprocess.run([script, *args], cwd=tmp_path, env=env, capture_output=True, text=True)

    call.root = root
    return call


def steps(result):
    return [line for line in result.stderr.splitlines() if line in ("venv", "pip")]


def test_the_wrapper_installs_only_when_it_must(wrapper, tmp_path):
    first = wrapper("build", "a b", "*")
    assert (steps(first), first.stdout, first.returncode) == (
        ["venv", "pip"],
        f"[{tmp_path}][build][a b][*]",
        3,
    )
    os.symlink(wrapper.root / "pybuildw", tmp_path / "link")
    assert wrapper().stderr == wrapper(script="./link").stderr == ""

    os.utime(wrapper.root / "pyproject.toml", (1, 1))
    assert wrapper(PIP_STATUS="1").returncode == 36
    assert steps(wrapper()) == ["pip"]

    copy = shutil.copytree(wrapper.root, tmp_path / "copy")
    assert steps(wrapper(script=copy / "pybuildw")) == ["venv", "pip"]


def test_the_wrapper_refuses_an_unfit_python(wrapper):
    result = wrapper(PYBUILD_PYTHON="false")
    assert (result.returncode, "is not Python 3.11 or later" in result.stderr) == (36, True)
