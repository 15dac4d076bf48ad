"""Each way of installing pybuild gives one that builds a library outside the checkout."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import click
import pytest
from harness import CHECKOUT
from programs import program
from remote.servers import Nginx

FILES = {
    "BUILD": 'load("@pybuild//rules:defs.bzl", "opencl_bc_lib")\n'
    'opencl_bc_lib(name = "lib", srcs = ["f.cl"])',
    "f.cl": "float f(float x) { return x + 1; }",
}
FETCHING = {
    "MODULE.bazel": 'use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_file")'
    '(name = "word", urls = ["%s"])',
    "p/BUILD": 'genrule(name = "p", srcs = ["@word//file"], outs = ["o"], cmd = "cp $< $@")',
}
_NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc"
# A private authority as people make one: with no keyUsage.
OPENSSL = [
    f"req -x509 {_NEW_KEY} -subj /CN=authority -keyout ca.key -out ca.pem",
    f"req {_NEW_KEY} -subj /CN=server -addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.csr",
    "x509 -req -in server.csr -CA ca.pem -CAkey ca.key -copy_extensions copy -out server.pem",
]
# The dependencies and the build backend come from the tests' own environment, which saves minutes.
PIP_OPTIONS = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]


def run(*argv, **options):
    return subprocess.run([str(word) for word in argv], check=True, **options)


def files_in(folder):
    """Each with whether it can be run."""
    found = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {(path.relative_to(folder), bool(path.stat().st_mode & 0o100)) for path in found}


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
    (site_packages / "dependencies.pth").write_text(str(Path(click.__file__).parent.parent))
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
    assert files_in(site_packages / "pybuild/builtin/rules") == files_in(source / "rules")
    assert files_in(site_packages / "pybuild") >= files_in(source / "pybuild")
    where = "from pybuild.repositories.catalog import RULES_DIR; print(RULES_DIR)"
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
        '  *pybuild.__main__*) shift 3; printf "[%s]" "$PWD" "$@"; exit 3 ;;\n'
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


@pytest.mark.parametrize(
    "unfit",
    [
        "sys.version_info = (3, 15, 0)",
        "sys.version_info = (3, 10, 0)",
        "platform.libc_ver = lambda: ('musl', '1.2.5')",
        "platform.libc_ver = lambda: ('glibc', '2.17')",
        "sysconfig.get_config_var = lambda name: name == 'Py_GIL_DISABLED'",
    ],
)
def test_the_wrapper_passes_over_a_python_that_starlark_go_has_no_wheel_for(wrapper, tmp_path, unfit):
    (folder := tmp_path / "bin").mkdir()
    for name in "flock", "cat", "mkdir", "cp", "touch":
        (folder / name).symlink_to(shutil.which(name))
    script = f"import platform, sys, sysconfig; {unfit}; exec(sys.argv[1])"
    (folder / "python3").write_text(f'#!/bin/sh\nexec {sys.executable} -c "{script}" "$3"')
    (folder / "python3").chmod(0o755)
    for chosen in "", "python3":
        result = wrapper(PATH=str(folder), PYBUILD_PYTHON=chosen)
        assert result.returncode == 36 and "CPython 3.11 to 3.14" in result.stderr

    (folder / "python3.12").symlink_to(tmp_path / "python")
    assert steps(wrapper(PATH=str(folder), PYBUILD_PYTHON="")) == ["venv", "pip"]


def test_the_newest_python(source, workspace, tmp_path):
    """With the real wrapper and dependencies. From 3.13 on, Python would refuse this authority."""
    checkout = shutil.copytree(source, tmp_path / "checkout")
    shutil.copy(CHECKOUT / "pybuildw", checkout)
    python = program("python3.14")
    # With the user's own home, where pip has its settings.
    run(checkout / "pybuildw", "--version", env=os.environ | {"PYBUILD_PYTHON": str(python)})
    assert (checkout / ".venv/lib/python3.14").is_dir()

    for command in OPENSSL:
        run(python.with_name("openssl"), *command.split(), cwd=tmp_path, capture_output=True)
    tls = f"ssl_certificate {tmp_path}/server.pem; ssl_certificate_key {tmp_path}/server.key;"
    workspace.write(FILES)
    env = {name: value for name, value in workspace.env.items() if name != "PYTHONPATH"}
    env |= {"PYBUILD_NODAEMON": "", "SSL_CERT_FILE": f"{tmp_path}/ca.pem"}

    def pybuild(*args):
        return run(checkout / "pybuildw", *args, cwd=workspace.root, env=env, stderr=subprocess.PIPE).stderr

    with Nginx(tmp_path / "nginx", Nginx.CACHE + tls, "ssl") as server:
        url = f"https://127.0.0.1:{server.port}"
        (server.folder / "store").mkdir()
        (server.folder / "store/word").write_text("fetched")
        workspace.write(FETCHING | {"MODULE.bazel": FETCHING["MODULE.bazel"] % f"{url}/word"})
        remote = ["//p", "--disk_cache=", f"--remote_cache={url}", f"--tls_certificate={tmp_path}/ca.pem"]
        try:
            assert b"1 action run" in pybuild("build", *remote)
            pybuild("clean")
            assert b"0 actions run" in pybuild("build", *remote)
            pybuild("build", "//:lib")
        finally:
            pybuild("shutdown")
    assert workspace.read("p/o") == "fetched"
    assert workspace.output("lib.amdgcn.bc").read_bytes().startswith(b"BC\xc0\xde")
