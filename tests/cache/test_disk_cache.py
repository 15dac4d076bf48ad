import hashlib
import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pybuild.store import cache_entry
from pybuild.store.cache_folder import CacheFolder
from pybuild.store.content import ActionResult, Blob, Link, Tree, blob_of_bytes
from pybuild.store.disk_cache import DiskCache

LARGE = 40_960


def key(name):
    return hashlib.sha256(str(name).encode()).hexdigest()


def produce(root, path, data, executable=False):
    file = root / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)
    return blob_of_bytes(data, executable)


def store_one(cache, root, name, size=LARGE):
    blob = produce(root, f"out/{name}", str(name).encode().ljust(size))
    cache.store(key(name), ActionResult({f"out/{name}": blob}, b"", 0.0), str(root))


def holds(cache, root, name):
    return cache.restore(key(name), str(root), [f"out/{name}"]) is not None


def files(cache, pattern):
    return sorted(Path(cache.root).rglob(pattern))


@pytest.fixture
def cache(tmp_path):
    return DiskCache(str(tmp_path / "cache"), 1 << 30, pytest.fail)


@pytest.fixture
def result(cache, tmp_path):
    """A stored result with every kind of output."""
    root = tmp_path / "first"
    tree = Tree(
        (
            ("a b/\udcff\n", produce(root, "out/tree/a b/\udcff\n", b"1" * (1 << 20))),
            ("empty", produce(root, "out/tree/empty", b"")),
            ("link", Link("empty")),
        )
    )
    outputs = {
        "out/small": produce(root, "out/small", b"small\n"),
        "out/deep/tool": produce(root, "out/deep/tool", b"2" * LARGE, executable=True),
        "out/link": Link("../nowhere"),
        "out/tree": tree,
        "out/bare": Tree(()),
    }
    result = ActionResult(outputs, b"warning\n\xff", 1.5)
    cache.store(key(0), result, str(root))
    return result


def test_every_kind_of_output_comes_back(cache, result, tmp_path):
    out = tmp_path / "second/out"
    assert cache.restore(key(1), str(out.parent), result.outputs) is None
    assert cache.restore(key(0), str(out.parent), result.outputs) == result
    assert sorted(os.listdir(out)) == ["bare", "deep", "link", "small", "tree"]
    assert (out / "small").read_bytes() == b"small\n"
    assert stat.S_IMODE((out / "small").stat().st_mode) == 0o444
    assert stat.S_IMODE((out / "deep/tool").stat().st_mode) == 0o555
    assert os.readlink(out / "link") == "../nowhere"
    assert os.readlink(out / "tree/link") == "empty"
    assert (out / "tree/a b/\udcff\n").read_bytes() == b"1" * (1 << 20)


def test_whatever_was_there_is_replaced(cache, result, tmp_path):
    root = tmp_path / "second"
    for stale in ("out/small/was-a-folder", "out/deep", "out/tree/stale", "out/bare", "kept"):
        produce(root, stale, b"stale")
    (root / "out/link").symlink_to(root / "kept")
    assert cache.restore(key(0), str(root), result.outputs) == result
    assert (root / "out/small").read_bytes() == b"small\n"
    assert sorted(os.listdir(root / "out/tree")) == ["a b", "empty", "link"]
    assert (root / "kept").read_bytes() == b"stale"


def test_nothing_is_written_through_a_stale_link(cache, result, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "second/out").mkdir(parents=True)
    (tmp_path / "second/out/deep").symlink_to(tmp_path / "elsewhere")
    assert cache.restore(key(0), str(tmp_path / "second"), result.outputs) == result
    assert os.listdir(tmp_path / "elsewhere") == []


@pytest.mark.parametrize("pattern", ["*.result", "*.blob"])
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-1], lambda data: data + b"x", lambda data: data[:-1] + b"x", None]
)
def test_damage_is_a_miss_and_one_store_repairs_it(cache, result, tmp_path, pattern, damage):
    for file in files(cache, pattern):
        if damage:
            file.write_bytes(damage(file.read_bytes()))
        else:
            file.unlink()
    assert cache.restore(key(0), str(tmp_path / "second"), result.outputs) is None
    assert not list(tmp_path.rglob(".pybuild-tmp-*"))
    cache.store(key(0), result, str(tmp_path / "first"))
    assert cache.restore(key(0), str(tmp_path / "second"), result.outputs) == result


@pytest.mark.parametrize(
    "outputs",
    [
        {"other": Link("x")},
        {"out": Tree((("../escaped", Link("x")),))},
        {"out": Tree((("/escaped", Link("x")),))},
        {"out": Tree((("here", Link(".")), ("here/up", Link(".."))))},
        {"out": Tree((("a/up", Link("../../x")),))},
        {"out": Tree((("absolute", Link("/etc")),))},
        {"out": Blob("../../escaped", 1, False)},
        {"out": Link("\0")},
    ],
)
def test_a_result_that_leaves_its_outputs_is_refused(cache, tmp_path, outputs):
    record = cache_entry.encode_result(key(0), ActionResult(outputs, b"", 0.0), {})
    folder = CacheFolder(cache.root)
    folder.write(folder.path(key(0), "result"), len(record), [record])
    assert cache.restore(key(0), str(tmp_path / "root"), ["out"]) is None
    assert os.listdir(tmp_path) == ["cache"]


@pytest.mark.parametrize("size", [1, LARGE])
def test_an_output_that_changed_is_not_stored(cache, tmp_path, size):
    produce(tmp_path, "out", b"b" * size)
    cache.store(key(0), ActionResult({"out": blob_of_bytes(b"a" * size)}, b"", 0.0), str(tmp_path))
    assert not any(cache.stats())


def test_the_latest_notes_are_kept(cache):
    assert cache.notes(key(0)) == []
    for number in [*range(20), 15]:
        cache.add_note(key(0), b"a note\n%d" % number)
    assert cache.notes(key(0)) == [b"a note\n%d" % number for number in (15, 19, 18, 17, 16, 14, 13, 12)]
    files(cache, "*.inputs")[0].write_text("damaged")
    assert cache.notes(key(0)) == []


def test_the_least_recently_used_go_when_the_limit_is_passed(cache, tmp_path):
    cache.max_size = 5 * (LARGE + 4096)
    for name in range(5):
        store_one(cache, tmp_path, name)
        cache.finish()
        for file in files(cache, "*.*"):
            os.utime(file, (0, file.stat().st_mtime - 10))
    assert holds(cache, tmp_path, 0)
    store_one(cache, tmp_path, 5)
    cache.finish()
    assert cache.stats().size <= cache.max_size
    assert [name for name in range(6) if holds(cache, tmp_path, name)] == [0, 3, 4, 5]


def test_a_build_under_the_limit_scans_nothing(cache, tmp_path, monkeypatch):
    store_one(cache, tmp_path, 0)
    cache.finish()
    monkeypatch.setattr(os, "scandir", None)
    store_one(cache, tmp_path, 1)
    cache.finish()
    assert holds(cache, tmp_path, 1)


def test_builds_survive_a_collection(cache, tmp_path):
    def build(name):
        for _ in range(20):
            root = tmp_path / str(name)
            shutil.rmtree(root, ignore_errors=True)
            store_one(cache, root, "same")
            holds(cache, root, "same")
            assert (root / "out/same").read_bytes() == b"same".ljust(LARGE)
            DiskCache(cache.root, 0, pytest.fail).collect(0)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(build, range(4)))


def test_a_killed_build_leaves_nothing_that_is_used_or_kept(cache, tmp_path):
    script = f"""
import os, signal
from pybuild.store.content import ActionResult, blob_of_file
from pybuild.store.disk_cache import DiskCache
os.fchmod = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
result = ActionResult({{"out/0": blob_of_file({str(tmp_path / "out/0")!r})}}, b"", 0.0)
DiskCache({cache.root!r}, 1 << 30, print).store({key(0)!r}, result, {str(tmp_path)!r})
"""
    produce(tmp_path, "out/0", b"0" * LARGE)
    killed = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2])
    assert killed.returncode == -signal.SIGKILL
    assert not holds(cache, tmp_path, 0)
    (leftover,) = files(cache, ".pybuild-tmp-*")
    cache.collect(0)
    assert leftover.exists(), "its writer might still be running"
    os.utime(leftover, (0, time.time() - 7200))
    cache.collect(1 << 30)
    assert not leftover.exists()


def test_a_folder_that_cannot_be_written_costs_one_warning(tmp_path):
    (tmp_path / "file").touch()
    warnings = []
    cache = DiskCache(str(tmp_path / "file/cache"), 1 << 30, warnings.append)
    for name in range(3):
        assert not holds(cache, tmp_path, name)
        store_one(cache, tmp_path, name)
        cache.add_note(key(name), b"note")
    cache.finish()
    assert warnings == [f"cannot write to the disk cache {cache.root}: Not a directory"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")
@pytest.mark.parametrize("mode", [0o770, 0o1777])
def test_users_with_strict_umasks_share_a_folder(mode):
    def as_user(uid, job):
        if (child := os.fork()) == 0:
            try:
                os.setgroups([5000] if mode == 0o770 else [])
                os.setgid(uid)
                os.setuid(uid)
                os.umask(0o077)
                job(DiskCache(f"{top}/cache", 1 << 30, pytest.fail), Path(f"{top}/{uid}"))
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0

    def first(cache, root):
        store_one(cache, root, 0)
        cache.finish()

    def second(cache, root):
        assert holds(cache, root, 0)
        store_one(cache, root, 1)
        cache.finish()
        assert cache.collect(0).results == 2

    with tempfile.TemporaryDirectory(dir="/tmp") as top:
        os.chmod(top, 0o777)
        os.mkdir(f"{top}/cache")
        os.chown(f"{top}/cache", 0, 5000)
        os.chmod(f"{top}/cache", mode)
        as_user(5001, first)
        as_user(5002, second)
