"""Runs a command where it cannot harm the machine: `isolation.py [--writable=PATH]... COMMAND`.

conftest.py sends every run of pytest through this. The command has processes, System V objects and temporary
folders of its own, and can write nowhere else but in `FOLDER`. It fails if it leaves a process or a temporary
file. None of this rests on pybuild's sandbox, which is under test.
"""

import contextlib
import os
import re
import resource
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

from pybuild.sandbox.scratch import Claim, new_kept_folder
from pybuild.system.linux import call
from pybuild.workspace import cache_dir

# Set for the command, and so for all that it starts.
VARIABLE = "PYBUILD_TESTS_FOLDER"
# What the tests keep from one run to the next.
FOLDER = Path(os.environ.get(VARIABLE) or f"{cache_dir()}-tests")

_TEMPORARY = {"tmp": "/tmp", "var-tmp": "/var/tmp", "shm": "/dev/shm"}
_EXPECTED = re.compile(r"tmp/(pytest-of-.*|cache)")
# A resident process takes up to five seconds to notice that its workspace has gone.
_GRACE_SECONDS = 8
_REFUSED = 125

_NEW_MOUNT, _NEW_IPC, _NEW_USER, _NEW_PID = 0x20000, 0x8000000, 0x10000000, 0x20000000
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1
_PR_SET_PDEATHSIG = 1


def run(command, writable):
    """Gives the exit code."""
    _lend_toolchains()
    runs = FOLDER / "runs"
    claim = Claim(str(runs))
    try:
        own = Path(claim.folder, "files")
        for name in _TEMPORARY:
            (own / name).mkdir(parents=True)
            (own / name).chmod(0o1777)
        code = _forked(lambda: _isolated(command, own, [str(FOLDER), *writable]), relays_ctrl_c=True)
        if code == _REFUSED:
            print("WARNING: the tests run with nothing between them and this machine", file=sys.stderr)
            code = subprocess.call(command, env=_environment(own / "tmp"))
        if code == 1:
            kept = (own / "tmp").rename(new_kept_folder(str(runs)))
            print(f"What the tests had in /tmp is kept for a day in {kept}", file=sys.stderr)
        return code
    finally:
        claim.release()


def _lend_toolchains():
    """The tests' store links to what the user has, so that it is not fetched again."""
    (FOLDER / "toolchains").mkdir(parents=True, exist_ok=True)
    for toolchain in Path(cache_dir()).glob("toolchains/" + "[0-9a-f]" * 64):
        with contextlib.suppress(FileExistsError):
            (FOLDER / "toolchains" / toolchain.name).symlink_to(toolchain)


def _environment(temporary):
    folders = {"TMPDIR": temporary, "XDG_CACHE_HOME": f"{temporary}/cache", "PIP_CACHE_DIR": FOLDER / "pip"}
    return os.environ | {name: str(path) for name, path in {**folders, VARIABLE: FOLDER}.items()}


def _forked(work, relays_ctrl_c=False):
    """The exit code that `work` gives in a child."""
    if not (child := os.fork()):
        code = 1
        try:
            code = work()
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(code)
    if relays_ctrl_c:
        signal.signal(signal.SIGINT, lambda *_: os.killpg(child, signal.SIGINT))
    # Until it is reaped, its id cannot be another's.
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    return _exit_code(os.waitpid(child, 0)[1])


def _exit_code(status):
    return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def _isolated(command, own, writable):
    # A signal to a process group would pass the bounds of a PID namespace.
    os.setsid()
    signal.signal(signal.SIGINT, lambda *_: None)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(OSError):
        # If memory runs out, the kernel ends a test's process and no other.
        Path("/proc/self/oom_score_adj").write_text("1000")
    try:
        _unshare()
    except OSError as error:
        return _refused(error)
    call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    return _forked(lambda: _as_first_process(command, own, writable))


def _refused(error):
    print(f"WARNING: cannot isolate the tests: {error}", file=sys.stderr, flush=True)
    return _REFUSED


def _unshare():
    user, group, flags = os.geteuid(), os.getegid(), _NEW_MOUNT | _NEW_IPC | _NEW_PID
    try:
        # Root stays root, since one test acts as several users.
        call("unshare", flags)
    except PermissionError:
        call("unshare", flags | _NEW_USER)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    call("mount", None, "/", None, _RECURSIVE | _PRIVATE, None)


def _as_first_process(command, own, writable):
    """When this process ends, the kernel ends all others of the namespace."""
    call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    try:
        _mount_all(own, writable)
    except OSError as error:
        return _refused(error)
    before = _files_in(own)
    process = subprocess.Popen(command, env=_environment("/tmp"))
    while (ended := os.wait())[0] != process.pid:
        pass
    if code := _exit_code(ended[1]):
        return code
    left = [f"a process: {line}" for line in _processes_left()]
    left += [f"a file: {path}" for path in sorted(_files_in(own) - before)]
    for each in left:
        print(f"ERROR: the tests left {each}", file=sys.stderr, flush=True)
    return 1 if left else 0


def _mount_all(own, writable):
    here = os.getcwd()
    mounts = [(own / name, place, True) for name, place in _TEMPORARY.items() if os.path.isdir(place)]
    mounts += [(path, path, False) for path in _needed_in_temporary_folders()]
    mounts += [(path, path, True) for path in map(os.path.realpath, writable)]
    sources = [os.open(source, os.O_PATH) for source, _, _ in mounts]
    _set_read_only("/", True)
    for source, (_, place, is_writable) in zip(sources, mounts, strict=True):
        origin = f"/proc/self/fd/{source}"
        if not os.path.exists(place):
            Path(place).parent.mkdir(parents=True, exist_ok=True)
            (Path.mkdir if os.path.isdir(origin) else Path.touch)(Path(place))
        call("mount", origin, place, None, _BIND | _RECURSIVE, None)
        if is_writable:
            _set_read_only(place, False)
        os.close(source)
    call("mount", "proc", "/proc", "proc", 0, None)
    os.chdir(here)


def _needed_in_temporary_folders():
    """The checkout, Python or a certificate may lie in a folder that is about to be covered."""
    paths = [os.getcwd(), __file__, sys.prefix, sys.base_prefix, cache_dir()]
    paths += (word for value in os.environ.values() for word in re.split(r"[\s:]", value) if word[:1] == "/")
    pattern = re.compile(rf"({'|'.join(_TEMPORARY.values())})/[^/]+")
    found = {top[0] for path in paths if (top := pattern.match(os.path.realpath(path)))}
    return sorted(filter(os.path.exists, found))


def _set_read_only(path, is_read_only):
    """Setting it holds for all mounts below, and clearing it for this one alone."""
    change = struct.pack("4Q", *((_READ_ONLY, 0) if is_read_only else (0, _READ_ONLY)), 0, 0)
    call(
        "syscall", _MOUNT_SETATTR, _AT_FDCWD, path, _AT_RECURSIVE if is_read_only else 0, change, len(change)
    )


def _files_in(own):
    found = (path for path in own.glob("*/*") if not _EXPECTED.fullmatch(str(path.relative_to(own))))
    return {f"{_TEMPORARY[path.parent.name]}/{path.name}" for path in found}


def _processes_left():
    deadline = time.monotonic() + _GRACE_SECONDS
    try:
        while time.monotonic() < deadline:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.02)
    except ChildProcessError:
        return []
    lines = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if path.parent.name != "1":
                lines.append(os.fsdecode(path.read_bytes().replace(b"\0", b" ")).strip())
    return lines


if __name__ == "__main__":
    words, places = sys.argv[1:], []
    while words[0].startswith("--writable="):
        places.append(words.pop(0).partition("=")[2])
    sys.exit(run(words, places))
