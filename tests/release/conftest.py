"""Consumers of a release, for whom the workspace and pybuild's cache do not exist."""

import subprocess

import pytest
from harness import CHECKOUT, TOOLCHAINS
from programs import program


@pytest.fixture
def elsewhere(tmp_path):
    """Runs a command that sees /usr, Ninja and the test's folder `world`, and nothing of the build."""
    world = tmp_path / "world"
    world.mkdir()
    ninja = program("ninja")
    assert not any(path.resolve().is_relative_to("/usr") for path in (CHECKOUT, TOOLCHAINS))

    def run(*argv, check=True, **env):
        system = [
            word
            for name in ("usr", "bin", "lib", "lib64", "etc")
            for word in ("--ro-bind-try", f"/{name}", f"/{name}")
        ]
        sandbox = [
            program("bwrap"),
            *system,
            *("--ro-bind", ninja.parent.parent, "/opt/ninja"),
            "--proc",
            "/proc",
            "--dev",
            "/dev",
            "--tmpfs",
            "/tmp",
            "--bind",
            world,
            world,
        ]
        done = subprocess.run(
            [*sandbox, "--chdir", world, *argv],
            env={"PATH": "/usr/bin:/bin:/opt/ninja/bin", **{name: str(value) for name, value in env.items()}},
            capture_output=True,
            text=True,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done.stdout if check else done

    run.world = world
    return run


@pytest.fixture
def files_in():
    return lambda root: sorted(str(p.relative_to(root)) for p in root.rglob("*") if not p.is_dir())
