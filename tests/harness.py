"""Runs pybuild in a workspace: in this process, which is quick, or as a process of its own."""

import contextlib
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from isolation import FOLDER

from pybuild import programs
from pybuild.cli.invocation import Launch
from pybuild.cli.main import run_command
from pybuild.daemon import protocol
from pybuild.daemon.watcher import new_watcher
from pybuild.session import Session
from pybuild.workspace import output_base

CHECKOUT = Path(__file__).resolve().parent.parent
TOOLCHAINS = FOLDER / "toolchains"
# Tests that compile the same runtimes and libraries pass this as --disk_cache, so that it is done once.
SHARED_CACHE = FOLDER / "results"
# What to leave out of a copy of an example.
OUTPUTS = shutil.ignore_patterns("pybuild-bin", "pybuild-out", "pybuild-testlogs")
BUILDING = ("build", "run", "test", "coverage", "install")
GPU_TOOLCHAINS = ("cuda", "clang_tools", "rocm_device_libs", "spirv_tools", "opencl", "pocl")


@dataclass
class Result:
    code: int
    out: str
    err: str
    # The entries of --execution_log_json_file.
    log: list

    @property
    def actions(self):
        """The entries of the commands that really ran."""
        return [entry for entry in self.log if entry["runner"] in ("sandbox", "local", "remote")]

    @property
    def ran(self):
        """The label of each command that ran, sorted."""
        return sorted(entry["targetLabel"] for entry in self.actions)

    @property
    def made(self):
        """The first output of each command that ran, relative to pybuild-bin, sorted."""
        return sorted(re.sub(r"^pybuild-out/[^/]+/\w+/", "", e["listedOutputs"][0]) for e in self.actions)

    @property
    def printed(self):
        """What Starlark's print() said."""
        return re.findall(r"^DEBUG: \S+ (.*)$", self.err, re.MULTILINE)


class Workspace:
    def __init__(self, root, home):
        self.root, self.home = Path(root), Path(home)
        self.root.mkdir(parents=True, exist_ok=True)
        if not (self.root / "MODULE.bazel").exists():
            (self.root / "MODULE.bazel").touch()
        toolchains = self.home / ".cache/pybuild/toolchains"
        if not toolchains.is_symlink():
            toolchains.parent.mkdir(parents=True, exist_ok=True)
            TOOLCHAINS.mkdir(parents=True, exist_ok=True)
            toolchains.symlink_to(TOOLCHAINS)
        # No test may fall back on the public registry.
        (self.home / "no-registry").mkdir(exist_ok=True)
        # Each test has a cache of its own, in which a survey of the host would start from nothing.
        (self.home / ".pybuildrc").write_text(
            f"common --registry={(self.home / 'no-registry').as_uri()}\nbuild --host_identity=tests\n"
            "startup --nosystem_rc\n"
        )
        self.env = {**os.environ, "HOME": str(self.home), "XDG_CACHE_HOME": str(self.home / ".cache")}
        self.env |= {"PYTHONPATH": str(CHECKOUT), "PYBUILD_NODAEMON": "1"}
        self.env.pop("BAZELRC", None)
        self.interrupted = programs.interrupted
        self._session = None

    def write(self, files):
        """Takes a dict from path to content. Text is dedented; a script is made executable."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            data = (
                content
                if isinstance(content, bytes)
                else textwrap.dedent(content).removeprefix("\n").encode()
            )
            path.write_bytes(data)
            if data.startswith(b"#!"):
                path.chmod(0o755)
        return self

    def copy(self, *folders):
        """Copies folders of the checkout, such as "ocml"."""
        for folder in folders:
            shutil.copytree(CHECKOUT / folder, self.root / folder)
        return self

    def share_cache(self):
        return self.write({".pybuildrc": f"build --disk_cache='{SHARED_CACHE}'\n"})

    def output(self, path):
        return self.root / "pybuild-bin" / path

    def read(self, path):
        """The text of an output."""
        return self.output(path).read_text()

    def pybuild(self, *args, code=0, cwd="", env=None):
        """Runs a command in this process, keeping the session as the resident process does.

        Asserts the exit code, unless `code` is None.
        """
        out, err = io.StringIO(), io.StringIO()
        with (
            self._logged(args) as (argv, log),
            self.surroundings(cwd, env),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            ThreadPoolExecutor(1) as thread,
        ):
            status = thread.submit(run_command, argv, self._open_session, self.interrupted).result()
        self.interrupted.clear()
        if isinstance(status, Launch):
            ran = subprocess.run(status.argv, cwd=status.cwd, env=status.env, capture_output=True, text=True)
            out.write(ran.stdout)
            err.write(ran.stderr)
            status = ran.returncode
        return _checked(Result(status, out.getvalue(), err.getvalue(), log), code)

    @contextlib.contextmanager
    def surroundings(self, cwd="", env=None):
        """Gives this process a command's folder and environment."""
        with (
            mock.patch.dict(os.environ, self.env | (env or {}), clear=True),
            contextlib.chdir(self.root / cwd),
        ):
            yield

    def build(self, *args, **options):
        return self.pybuild("build", *(args or ["//..."]), **options)

    def test(self, *args, **options):
        return self.pybuild("test", *(args or ["//..."]), **options)

    def fails(self, *args, **options):
        """The messages of a build that must fail."""
        return self.build(*args, code=1, **options).err

    def command(self, *args):
        return [sys.executable, "-m", "pybuild", *map(str, args)]

    def process(self, *args, code=0, cwd="", env=None, **options):
        """Runs a command as a process of its own."""
        with self._logged(args) as (argv, log):
            environment = self.env | (env or {})
            ran = subprocess.run(
                self.command(*argv),
                cwd=self.root / cwd,
                env=environment,
                capture_output=True,
                text=True,
                **options,
            )
        return _checked(Result(ran.returncode, ran.stdout, ran.stderr, log), code)

    def kill_resident_process(self, process):
        """A wrong `server_pid`, or one that has since gone to another process, fails the test."""
        assert os.fsencode(self.root) in Path(f"/proc/{process}/cmdline").read_bytes().split(b"\0")
        os.kill(process, signal.SIGKILL)

    def restart(self):
        """Forgets all that is in memory, as a new process would."""
        if self._session:
            self._session.close()
        self._session = None

    def close(self):
        self.restart()
        # A test that failed has not come to its own `shutdown`.
        with mock.patch.dict(os.environ, self.env, clear=True):
            address = Path(output_base(str(self.root)), protocol.SOCKET)
        if address.exists() and self.root.is_dir():
            self.process("shutdown", code=None, env={"PYBUILD_NODAEMON": ""}, timeout=60)

    def _open_session(self, root):
        self._session = self._session or Session(root, new_watcher(), self.interrupted)
        return self._session

    @contextlib.contextmanager
    def _logged(self, args):
        argv, log = list(map(str, args)), []
        with tempfile.NamedTemporaryFile("r") as file:
            if argv and argv[0] in BUILDING:
                argv.insert(1, f"--execution_log_json_file={file.name}")
            yield argv, log
            log += map(json.loads, file)


def _checked(result, code):
    assert code is None or result.code == code, f"exit code {result.code}\n{result.out}\n{result.err}"
    return result


def pin_without(*names):
    """The text of a pybuild-toolchain.json under which asking for one of these repositories is an error."""
    absent = {name: {"channel": "conda-forge", "version": "1", "packages": []} for name in names}
    return json.dumps({"format": 1, "platforms": {"linux-64": absent}})


def rewrite_in_disguise(path, data):
    """In place, and with its old time. The caller keeps its size."""
    before = path.stat()
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def processes_with(*argv):
    """The processes of this run of the tests that have exactly this command line."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if path.read_bytes().split(b"\0")[:-1] == list(map(os.fsencode, argv)):
                found.append(int(path.parent.name))
    return found
