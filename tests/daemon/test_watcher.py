"""Every way of changing a file is reported by the kernel's watcher, or is polled."""

import os
import shutil
from pathlib import Path

import pytest

from pybuild.daemon.inotify import InotifyWatcher


def replace_folder(root):
    (root / "a").rename(root / "old")
    shutil.copytree(root / "old", root / "a")


def save_by_rename(root):
    (root / "new").write_text("new")
    (root / "new").rename(root / "a/b/file")


CHANGES = {
    "write": lambda root: (root / "a/b/file").write_text("new"),
    "chmod": lambda root: (root / "a/b/file").chmod(0o755),
    "delete": lambda root: (root / "a/b/file").unlink(),
    "rename over": save_by_rename,
    "remove a folder above": lambda root: shutil.rmtree(root / "a"),
    "replace a folder above": replace_folder,
}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "a/b/file").write_text("old")
    return tmp_path


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_changes_to_a_file(root, change):
    watcher, path = InotifyWatcher(), str(root / "a/b/file")
    watcher.watch(path)
    assert path not in watcher.changes()
    change(root)
    assert path in watcher.changes()


def test_a_file_that_appears_below_a_missing_folder(root):
    watcher, path = InotifyWatcher(), root / "x/y/file"
    watcher.watch(str(path))
    assert str(path) not in watcher.changes()
    path.parent.mkdir(parents=True)
    assert str(path) in watcher.changes()


def test_a_listing_hears_of_new_names(root):
    watcher = InotifyWatcher()
    watcher.watch(str(root / "a/b"), listing=True)
    (root / "a/b/new").touch()
    assert str(root / "a/b") in watcher.changes()


@pytest.mark.parametrize("name", ["hard", "soft", "folder/file"])
def test_a_file_with_another_name_is_always_looked_at(root, name):
    os.link(root / "a/b/file", root / "hard")
    (root / "soft").symlink_to("a/b/file")
    (root / "folder").symlink_to("a/b")
    watcher = InotifyWatcher()
    for _ in range(2):
        watcher.watch(str(root / name))
        assert str(root / name) in watcher.changes()


def test_an_overflow_means_that_anything_may_have_changed(root):
    watcher, path = InotifyWatcher(), str(root / "a/b/file")
    watcher.watch(path)
    (root / "a/b/other").touch()
    for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2 + 1):
        os.utime(path)
        os.utime(root / "a/b/other")
    assert watcher.changes() is None
    watcher.watch(path)
    os.utime(path)
    assert path in watcher.changes()


def test_a_write_through_a_new_hard_link_is_not_missed(root):
    watcher = InotifyWatcher()
    watcher.watch(str(root / "a/b/file"))
    os.link(root / "a/b/file", root / "a/new")
    (root / "a/new").write_text("new")
    assert watcher.changes() is None
