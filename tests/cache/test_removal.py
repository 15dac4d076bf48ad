"""Removal reaches what is below its path, and nothing else."""

import os
import subprocess
import sys

import pytest

from pybuild.store.removal import remove


def remove_as(unshare, path):
    program = "import sys; from pybuild.store.removal import remove; remove(sys.argv[1])"
    command = ["unshare", *unshare, sys.executable, "-c", program, path]
    return subprocess.run(command, capture_output=True, text=True).stderr


def test_a_locked_and_deep_folder_goes(tmp_path):
    folder = os.open(tmp_path, os.O_RDONLY)
    for _ in range(1500):
        os.mkdir("deep", dir_fd=folder)
        inner = os.open("deep", os.O_RDONLY, dir_fd=folder)
        os.close(folder)
        folder = inner
    os.close(folder)
    for depth, mode in (70, 0), (65, 0o500), (2, 0o300), (1, 0):
        tmp_path.joinpath(*["deep"] * depth).chmod(mode)
    assert remove_as(["--map-user=1000", "--map-group=1000"], tmp_path / "deep") == ""
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("end", ["", ".", ".."])
def test_a_path_that_lost_its_last_name_is_refused(tmp_path, end):
    (tmp_path / "a/b/c").mkdir(parents=True)
    with pytest.raises(OSError, match="ends in no name"):
        remove(f"{tmp_path}/a/b/{end}")
    assert (tmp_path / "a/b/c").exists()


def test_a_folder_that_becomes_a_link_meanwhile_is_not_followed(tmp_path, monkeypatch):
    for name in "doomed/inner", "kept":
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "file").touch()
    listing = os.scandir

    def list_and_swap(folder):
        entries = list(listing(folder))
        if [entry.name for entry in entries] == ["inner"]:
            (tmp_path / "doomed/inner").rename(tmp_path / "moved")
            (tmp_path / "doomed/inner").symlink_to(tmp_path / "kept")
        return entries

    with monkeypatch.context() as patch, pytest.raises(NotADirectoryError):
        patch.setattr(os, "scandir", list_and_swap)
        remove(f"{tmp_path}/doomed")
    assert (tmp_path / "kept/file").exists()


def test_a_mount_point_is_not_entered(tmp_path):
    for name in "doomed/mounted", "kept":
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "kept/file").touch()
    mount = ["sh", "-ec", 'mount --bind "$0/kept" "$0/doomed/mounted"; exec "$@"', tmp_path]
    assert "resource busy" in remove_as(["--map-root-user", "--mount", *mount], tmp_path / "doomed")
    assert (tmp_path / "kept/file").exists()
