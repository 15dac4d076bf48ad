import fcntl
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pybuild.sandbox.in_place_runner import InPlaceRunner
from pybuild.sandbox.runner import SandboxRunner
from pybuild.spawn import Input, Spawn
from pybuild.store.content import blob_of_file

OUT = "pybuild-out/bin"


class Site:
    """A workspace, an execution root and one runner. Scripts find the output folder in $O."""

    def __init__(self, root, kind):
        self.root, self.kind = root, kind
        self.workspace, self.exec_root, self.scratch = root / "ws", root / "exec", root / "scratch"
        self.out = self.exec_root / OUT
        (self.workspace / "pkg").mkdir(parents=True)
        self.exec_root.mkdir()
        (self.exec_root / "pkg").symlink_to(self.workspace / "pkg")
        self.warnings = []
        self.threads = ThreadPoolExecutor()
        self.runner = InPlaceRunner(str(self.exec_root)) if kind == "local" else self.new_pool()

    def new_pool(self, *hidden):
        hidden = (str(self.workspace), os.path.expanduser("~"), *map(str, hidden))
        return SandboxRunner(str(self.scratch), str(self.exec_root), hidden, self.warnings.append)

    def source(self, path, text, executable=False):
        origin = self.workspace / path
        origin.parent.mkdir(parents=True, exist_ok=True)
        origin.write_text(text)
        origin.chmod(0o755 if executable else 0o644)
        return {path: Input(blob_of_file(str(origin)), str(origin))}

    def spawn(self, script, inputs=None, files=(), dirs=(), links=(), **rest):
        return Spawn(
            ("sh", "-ec", script) if isinstance(script, str) else script,
            {"PATH": "/usr/bin:/bin", "O": OUT, **rest.pop("env", {})},
            inputs or {},
            output_files=tuple(f"{OUT}/{name}" for name in files),
            output_dirs=tuple(f"{OUT}/{name}" for name in dirs),
            output_links=tuple(f"{OUT}/{name}" for name in links),
            **rest,
        )

    def run(self, *arguments, **options):
        return self.runner.run(self.spawn(*arguments, **options))

    def start(self, *arguments, **options):
        return self.threads.submit(self.run, *arguments, **options)

    def says(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.exit_code == 0, result.log.decode()
        return result.log.decode()

    def check_isolation(self):
        """Fails, with a command that changes nothing, where a test's own would reach the host."""
        paths = "/tmp /dev/shm /proc/self/ns/ipc /proc/self/ns/pid"
        identify = ("stat", "--dereference", "--format=%d:%i", *paths.split())
        outside = subprocess.check_output(identify, text=True).split()
        assert not {*self.says(identify).split()} & {*outside} and not self.warnings, "there is no sandbox"

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def lock(self):
        return Lock(self.root / "lock")


class Lock:
    """A file that an action's processes hold a lock on, to show from outside whether any of them lives."""

    def __init__(self, path):
        path.touch()
        self.path = path
        self.devices = (str(path),)
        self.take = f"exec 9<{path}; flock -s 9"

    def is_held(self):
        with self.path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False


def _site_fixture(*kinds):
    @pytest.fixture(params=kinds)
    def fixture(request, tmp_path, monkeypatch):
        monkeypatch.setenv("PYBUILD_SANDBOX", request.param)
        site = Site(tmp_path, request.param)
        try:
            if kinds == ("namespaces",):
                site.check_isolation()
            yield site
        finally:
            site.runner.close()
            site.threads.shutdown()
        assert len(site.warnings) <= (request.param == "plain"), site.warnings

    return fixture


site = _site_fixture("namespaces", "plain", "local")
staged = _site_fixture("namespaces", "plain")
isolated = _site_fixture("namespaces")
plain = _site_fixture("plain")
local = _site_fixture("local")
