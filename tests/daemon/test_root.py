"""Root at work in a user's folders, as under `sudo -E`."""

import os
import pwd
import shlex
import subprocess

import pytest

from pybuild import workspace as folders

USER = 1234
BUILD = 'genrule(name = "g", srcs = ["in"], outs = ["o"], cmd = "cp $< $@")'
pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as several users")


@pytest.mark.parametrize("has_built", [False, True])
def test_root_builds_and_leaves_nothing_of_its_own(workspace, tmp_path, has_built):
    workspace.write({"BUILD": BUILD, "in": "1", ".pybuildrc": "build --disk_cache=~/results"})
    if has_built:
        workspace.process("build", "//:g")
    workspace.write({"in": "2"})
    subprocess.run(["chown", "-hR", f"{USER}:{USER}", workspace.home, workspace.root], check=True)
    for folder in (workspace.home, workspace.root):
        folder.chmod(0o700)
    # Root's home is read-only here.
    cache = shlex.quote(f"{pwd.getpwuid(0).pw_dir}/.cache")
    build = shlex.join(workspace.command("build", "//:g"))
    script = f"mount -t tmpfs none {cache} && {build} && cat pybuild-bin/o"
    env = workspace.env | {"SUDO_UID": str(USER)}
    options = {"cwd": workspace.root, "env": env, "capture_output": True, "text": True}
    ran = subprocess.run(["unshare", "--mount", "sh", "-c", script], **options)
    assert ran.stdout == "2", ran.stderr
    assert ran.stderr.count("WARNING") == ran.stderr.count("is another user's") == 1
    assert list((workspace.home / "results").rglob("*.result"))
    assert [path for path in workspace.home.rglob("*") if path.lstat().st_uid != USER] == []


def test_a_containers_volume_is_roots_to_use(tmp_path, monkeypatch):
    os.chown(tmp_path, USER, USER)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("SUDO_UID", raising=False)
    assert folders.cache_dir() == f"{tmp_path}/pybuild"
