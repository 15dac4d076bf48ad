"""Installing pins, from a channel of tiny packages on this machine."""

import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from pybuild.errors import UserError
from pybuild.events import Events
from pybuild.repositories.catalog import RULES_DIR
from pybuild.repositories.conda.package import Package, host_platform
from pybuild.repositories.fetching import Fetching, RepositoryOptions
from pybuild.repositories.toolchain.pins import Pin, default_pin_file, read_pins, write_pins
from pybuild.repositories.toolchain.repositories import NAMES, provide
from pybuild.repositories.toolchain.solve import solve_pins
from pybuild.store.removal import remove

ROOT = Path(__file__).parents[2]
PLACEHOLDER = "/build/placehold"


class Channel:
    def __init__(self, folder):
        self.cache, self.pin_file = folder / "cache", folder / "pin.json"
        self.files, self.requests, self.faults, self.warnings = {}, Counter(), [], []
        self.stalled, self.release = threading.Event(), threading.Event()

    def package(self, name, files):
        paths = [
            {"_path": path, "path_type": "hardlink", "sha256": hashlib.sha256(text.encode()).hexdigest()}
            | ({"prefix_placeholder": PLACEHOLDER} if PLACEHOLDER in text else {})
            for path, text in files.items()
        ]
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w:bz2") as archive:
            info = {"info/paths.json": json.dumps({"paths": paths}), "info/index.json": "{}"}
            for path, text in (files | info).items():
                member = tarfile.TarInfo(path)
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        data, file = buffer.getvalue(), f"noarch/{name}-1-0.tar.bz2"
        self.files[f"/test/{file}"] = data
        return Package(file, hashlib.sha256(data).hexdigest(), len(data), "test")

    def pin(self, platform=None, **repositories):
        pins = {name: Pin("test", "19.1.7", tuple(packages)) for name, packages in repositories.items()}
        write_pins(str(self.pin_file), {platform or host_platform(): pins})

    def provide(self, name="llvm", progress=lambda *_: None):
        events = Events()
        events.fetching, events.warning = progress, self.warnings.append
        fetching = Fetching(RepositoryOptions(str(self.cache)), events)
        return provide(name, RULES_DIR, fetching, str(self.pin_file))

    def start_providing(self, afterwards=""):
        code = (
            "import sys\nfrom pybuild.repositories.toolchain.repositories import provide\n"
            "from pybuild.repositories.fetching import Fetching, RepositoryOptions\n"
            f"fetching = Fetching(RepositoryOptions('{self.cache}'))\n"
            f"provide('llvm', '{RULES_DIR}', fetching, '{self.pin_file}')\n{afterwards}"
        )
        return subprocess.Popen([sys.executable, "-c", code], cwd=ROOT)


@pytest.fixture
def channel(tmp_path, monkeypatch):
    channel = Channel(tmp_path)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            channel.requests[self.path] += 1
            if self.path not in channel.files:
                return self.send_error(404)
            data, fault = channel.files[self.path], channel.faults.pop() if channel.faults else None
            self.send_response(200)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data[:20] if fault else data)
            if fault == "stall":
                channel.stalled.set()
                channel.release.wait()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield channel
        channel.release.set()
        server.shutdown()


@pytest.fixture
def clang(channel):
    package = channel.package("clang", {"bin/clang": "compiler"})
    channel.pin(llvm=[package])
    return package


def read(repository, path):
    return Path(repository.installation.path, path).read_text()


def test_a_pin_is_fetched_once_with_progress(channel, clang):
    reports = []
    first = channel.provide(progress=lambda *report: reports.append(report))
    assert read(first, "bin/clang") == "compiler"
    assert reports[-1] == ("@llvm 19.1.7", clang.size, clang.size)
    assert "LLVM_MAJOR = 19\n" in first.overlay["version.bzl"]
    assert channel.provide() == first
    assert channel.requests.total() == 1


def test_the_warm_path_does_not_import_rattler(channel, clang):
    channel.provide()
    assert channel.start_providing("sys.exit('rattler' in sys.modules)").wait() == 0


def test_repositories_share_their_packages(channel, clang):
    channel.pin(llvm=[clang], mlir=[clang, channel.package("mlir", {"bin/mlir-opt": ""})])
    llvm, mlir = channel.provide("llvm").installation, channel.provide("mlir").installation
    assert llvm.identity != mlir.identity
    assert os.path.samefile(f"{llvm.path}/bin/clang", f"{mlir.path}/bin/clang")
    assert set(channel.requests.values()) == {1}


def test_a_shared_file_that_is_written_to_during_an_install_is_not_sealed(channel, clang):
    channel.pin(llvm=[clang], mlir=[clang, channel.package("mlir", {"bin/mlir-opt": ""})])
    program = Path(channel.provide("llvm").installation.path, "bin/clang")

    def edit(*_):
        program.chmod(0o644)
        program.write_text("edited")

    with pytest.raises(UserError, match="a file of clang was written to"):
        channel.provide("mlir", progress=edit)
    assert read(channel.provide("mlir"), "bin/clang") == "compiler"


def test_nothing_depends_on_the_cache_folder(channel, tmp_path):
    channel.pin(llvm=[channel.package("clang", {"bin/x.cfg": f"--sysroot={PLACEHOLDER}/sysroot"})])
    first = channel.provide()
    channel.cache = tmp_path / "elsewhere"
    second = channel.provide()
    assert first.installation.identity == second.installation.identity
    assert read(first, "bin/x.cfg") == read(second, "bin/x.cfg") == "--sysroot=<CFGDIR>/../sysroot"


def test_a_package_with_other_bytes_is_refused(channel, clang):
    channel.package("clang", {"bin/clang": "something else"})
    with pytest.raises(UserError, match=f"clang-1-0.tar.bz2.*checksum is .*, not {clang.sha256}"):
        channel.provide()
    assert not list(channel.cache.rglob("clang*"))


def test_a_missing_package_is_named(channel, clang):
    channel.files.clear()
    with pytest.raises(UserError, match=r"cannot fetch noarch/clang-1-0\.tar\.bz2 from test: .* Not Found"):
        channel.provide()


def test_a_broken_download_is_tried_again(channel, clang):
    channel.faults.append("cut")
    assert read(channel.provide(), "bin/clang") == "compiler"


def test_an_install_that_was_killed_is_redone(channel, clang):
    channel.faults.append("stall")
    child = channel.start_providing()
    assert channel.stalled.wait(60)
    child.kill()
    child.wait()
    assert read(channel.provide(), "bin/clang") == "compiler"
    assert not list(channel.cache.rglob("*.bz2"))


def test_concurrent_installs_fetch_once(channel, clang):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: read(channel.provide(), "bin/clang"), range(4))) == {"compiler"}
    assert channel.requests.total() == 1


def test_a_deleted_prefix_is_restored_without_the_network(channel, clang):
    first = channel.provide()
    remove(first.installation.path)
    assert read(channel.provide(), "bin/clang") == "compiler"
    assert channel.requests.total() == 1


def test_a_pin_never_falls_back_on_another_version(channel, clang):
    channel.pin(llvm=[clang], mlir=[])
    with pytest.raises(UserError, match=r"no @mlir to go with LLVM 19\.1\.7"):
        channel.provide("mlir")
    channel.pin("linux-other", llvm=[clang])
    with pytest.raises(UserError, match=f"@llvm is not pinned for {host_platform()}"):
        channel.provide()


def test_a_pin_may_have_a_byte_order_mark_and_crlf(channel, clang):
    channel.pin_file.write_text(channel.pin_file.read_text(), "utf-8-sig", newline="\r\n")
    assert read(channel.provide(), "bin/clang") == "compiler"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "has format 2"),
        ('"format": 1', '"format" 1', r"pin\.json:2: .* not JSON"),
        ('"sha256"', '"md5"', "lacks the field 'sha256'"),
        ("noarch/", "../../", "does not name a conda package"),
        ('"19.1.7"', "19", "malformed"),
    ],
)
def test_a_damaged_pin_is_explained(channel, clang, old, new, message):
    channel.pin_file.write_text(channel.pin_file.read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        channel.provide()


def test_the_default_pin_has_every_repository_and_no_address():
    path = default_pin_file(str(ROOT / "rules"))
    pins = read_pins(path)["linux-64"]
    assert all(pins[name].packages for name in NAMES)
    assert pins["llvm"].version == pins["mlir"].version == "21.1.8"
    assert "://" not in Path(path).read_text()


def test_solving_takes_the_newest_release_of_a_version(channel):
    records = {
        f"{name}-{version}-0.conda": {"name": name, "version": version, "build": "0", "build_number": 0}
        | {"depends": [], "sha256": "ab" * 32, "size": 1, "subdir": "linux-64"}
        for name in ("clangxx", "llvm-tools", "lld", "llvmdev")
        for version in ("19.1.0", "19.1.7", "20.1.0")
    }
    for platform, packages in ("linux-64", records), ("noarch", {}):
        index = {"info": {"subdir": platform}, "packages.conda": packages}
        channel.files[f"/conda-forge/{platform}/repodata.json"] = json.dumps(index).encode()

    pins = solve_pins(["llvm", "mlir"], "19", "linux-64", str(channel.cache))
    assert Package("linux-64/lld-19.1.7-0.conda", "ab" * 32, 1) in pins["llvm"].packages
    assert pins["mlir"] == Pin("conda-forge", "19.1.7", ())
    with pytest.raises(UserError, match="has no LLVM 99"):
        solve_pins(["llvm"], "99", "linux-64", str(channel.cache))
    with pytest.raises(UserError, match="'15' is not a supported LLVM version"):
        solve_pins(["llvm"], "15", "linux-64", str(channel.cache))


def test_a_pin_of_the_first_release_opens_with_a_known_identity(tmp_path):
    stored = ROOT / "tests/toolchain/data/pybuild-toolchain-1.json"
    pins = read_pins(str(stored))
    # It changes with the layout, which has every user's toolchains installed again and their actions rerun.
    assert pins["linux-64"]["gtest"].identity.startswith("c93f5b9cf90263d14cef57a3ca1af241")
    write_pins(str(tmp_path / "again.json"), pins)
    assert (tmp_path / "again.json").read_bytes() == stored.read_bytes()
