"""Every way of changing a file is reported by the kernel's watcher, or is polled."""

import mmap
import os
import shutil
from pathlib import Path

import pytest

from pybuild.daemon.file_watches import FileWatches
from pybuild.daemon.watcher import InotifyWatcher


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


@pytest.mark.parametrize("is_settled", [False, True])
@pytest.mark.parametrize("stays", [False, True])
def test_a_write_through_a_new_hard_link_elsewhere_is_not_missed(root, is_settled, stays):
    watcher, path, other = InotifyWatcher(), str(root / "a/b/file"), root / "unwatched/name"
    other.parent.mkdir()
    watcher.watch(path)
    assert not is_settled or path not in watcher.changes()
    os.link(path, other)
    other.write_text("newer")
    if not stays:
        other.unlink()
    assert path in watcher.changes()


@pytest.mark.parametrize("mapped_first", [False, True])
def test_a_file_is_looked_at_for_as_long_as_it_is_mapped(root, mapped_first):
    watcher, path = InotifyWatcher(), str(root / "a/b/file")
    if not mapped_first:
        watcher.watch(path)
        assert path not in watcher.changes()
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0):
        for _ in range(3):
            watcher.watch(path)
            assert path in watcher.changes()
    watcher.changes()
    watcher.watch(path)
    assert path not in watcher.changes()


def test_reading_files_changes_none_however_many(tmp_path):
    count = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2 + 1
    watcher, paths = InotifyWatcher(), [tmp_path / f"files/{number}" for number in range(count)]
    paths[0].parent.mkdir()
    for path in paths:
        path.touch()
    for path in paths:
        watcher.watch(str(path))
    watcher.changes()
    for path in paths:
        path.read_bytes()
    assert not set(map(str, paths)) & watcher.changes()
    os.link(paths[-1], tmp_path / "other")
    assert str(paths[-1]) in watcher.changes()
    watcher.close()


def test_a_file_beyond_the_limit_of_watches_is_looked_at(root):
    watches, path = FileWatches(limit=0), str(root / "a/b/file")
    watches.add(path, os.lstat(path))
    assert watches.changes() == []
    os.link(path, root / "other")
    assert watches.changes() == [path]
