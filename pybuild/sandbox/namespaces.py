"""Builds the sandbox out of Linux namespaces. It needs no privileges."""

from __future__ import annotations

import errno
import fcntl
import os
import struct

from pybuild.sandbox.files import is_within, parent_of
from pybuild.system import linux
from pybuild.system.quick_imports import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pybuild.sandbox.protocol import Access

EXEC_ROOT = "/pybuild/execroot"
SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys")
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty")
TEMPORARY_FOLDERS = ("/tmp", "/dev/shm", "/dev/mqueue")

# Every system's /etc/passwd and /etc/hosts can resolve these.
_NOBODY = 65534
_HOSTNAME = b"localhost"

_NEW_MOUNT, _NEW_UTS, _NEW_IPC = 0x20000, 0x4000000, 0x8000000
_NEW_USER, _NEW_PID, _NEW_NETWORK = 0x10000000, 0x20000000, 0x40000000
_READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_EXEC, _REMOUNT = 1, 2, 4, 8, 32
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_DETACH = 2


class Refused(Exception):
    """This system does not let the user make a sandbox of namespaces."""


def installation_path(name: str, path: str, relocatable: bool) -> str:
    return f"/pybuild/installations/{name}" if relocatable else os.path.realpath(path)


def unshare(network: bool) -> None:
    """Moves to new namespaces. The next child is the first process of the new PID namespace."""
    user, group = os.geteuid(), os.getegid()
    flags = _NEW_USER | _NEW_MOUNT | _NEW_PID | _NEW_IPC | _NEW_UTS | (0 if network else _NEW_NETWORK)
    try:
        linux.call("unshare", flags)
        _write("/proc/self/setgroups", "deny")
        # Not being uid 0, a command loses at exec the capabilities that this process has here.
        _write("/proc/self/uid_map", f"{_NOBODY} {user} 1")
        _write("/proc/self/gid_map", f"{_NOBODY} {group} 1")
        _mount(None, "/", None, _RECURSIVE | _PRIVATE)
        linux.call("sethostname", _HOSTNAME, len(_HOSTNAME))
        if not network:
            _start_loopback()
    except OSError as error:
        raise Refused(_reason(error)) from None


def enter_root(tree: str, temporary: str, access: Access, hidden: tuple[str, ...]) -> None:
    """Replaces the file system by the sandbox's. For the first process of the PID namespace."""
    root = f"{parent_of(tree)}/root"
    os.makedirs(root, exist_ok=True)
    _make_root(root)
    with suppress(OSError):
        # In a user namespace of its own a command could write to read-only inputs unnoticed.
        _write(f"{root}/proc/sys/user/max_user_namespaces", "0")
    if not access["network"]:
        with suppress(OSError):
            # Else a closed connection would keep its port from the next action.
            _write(f"{root}/proc/sys/net/ipv4/tcp_max_tw_buckets", "0")
    writable: tuple[str, ...] = (EXEC_ROOT, *TEMPORARY_FOLDERS)
    if names_threads(access):
        _set_apart_shared_entries(f"{root}/proc")
        writable += ("/proc",)
    _bind(tree, root + EXEC_ROOT)
    _bind(temporary, f"{root}/tmp")
    _make_dev(root)
    _show_host_paths(root, access, hidden)
    _change_root(root)
    _make_read_only(but=writable)
    linux.forbid_new_privileges()
    # This process opens the files that a plain command redirects to.
    linux.suspend_capabilities()


def are_allowed() -> bool:
    """Takes each step that a system may refuse, in children. For a process that has one thread."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    failed = True
    try:
        unshare(network=False)
        if grandchild := os.fork():
            failed = os.waitpid(grandchild, 0)[1] != 0
        else:
            # Any folder will do, since nobody else sees this mount.
            _make_root("/dev")
            _change_root("/dev")
            failed = False
    finally:
        os._exit(failed)


def _make_root(root: str) -> None:
    try:
        _mount("tmpfs", root, "tmpfs", _NO_SUID, "mode=755")
        _mount_new("proc", f"{root}/proc")
    except OSError as error:
        raise Refused(_reason(error)) from None


def _change_root(root: str) -> None:
    os.chdir(root)
    try:
        linux.call("pivot_root", ".", ".")
    except OSError as error:
        raise Refused(_reason(error)) from None
    linux.call("umount2", ".", _DETACH)
    os.chdir("/")


def names_threads(access: Access) -> bool:
    """A device's driver may write to /proc/self/task/TID/comm. NVIDIA's does not start if it cannot."""
    return any(path.startswith("/dev/") for path in access["devices"])


class SystemVObjects:
    """Shared memory, semaphores and queues outlive their process, and are not files to be removed."""

    def __init__(self) -> None:
        paths = [f"/proc/sysvipc/{kind}" for kind in ("shm", "sem", "msg")]
        self._tables = [os.open(path, os.O_RDONLY) for path in paths if os.path.exists(path)]

    def exist(self) -> bool:
        return any(os.pread(table, 1024, 0).count(b"\n") > 1 for table in self._tables)


def _reason(error: OSError) -> str:
    cause = "the limit on namespaces is reached" if error.errno == errno.ENOSPC else error.strerror
    return f"{(error.filename or 'set-up').split()[0]}: {cause}"


def _write(path: str, text: str) -> None:
    with open(path, "wb", buffering=0) as file:
        file.write(text.encode())


def _mount(source: str | None, target: str, kind: str | None, flags: int, options: str | None = None) -> None:
    linux.call("mount", source, target, kind, flags, options)


def _mount_new(kind: str, target: str, options: str | None = None) -> None:
    os.makedirs(target, exist_ok=True)
    _mount(kind, target, kind, _NO_SUID, options)


def _bind(source: str, target: str) -> None:
    if not os.path.lexists(target):
        os.makedirs(parent_of(target), exist_ok=True)
        if os.path.isdir(source):
            os.mkdir(target)
        else:
            os.close(os.open(target, os.O_CREAT))
    _mount(source, target, None, _BIND | _RECURSIVE)


def _set_apart_shared_entries(proc: str) -> None:
    """Makes a mount of each entry that is not a process's, such as /proc/sys, to make it read-only."""
    for entry in list(os.scandir(proc)):
        if not entry.name.isdecimal() and not entry.is_symlink():
            _bind(entry.path, entry.path)


def _start_loopback() -> None:
    internet, datagram, set_flags, up = 2, 2, 0x8914, 1
    socket = linux.call("socket", internet, datagram, 0)
    fcntl.ioctl(socket, set_flags, struct.pack("16sh22x", b"lo", up))
    os.close(socket)


def _make_dev(root: str) -> None:
    for device in filter(os.path.exists, DEVICES):
        _bind(device, root + device)
    _mount_new("tmpfs", f"{root}/dev/shm")
    with suppress(OSError):  # A kernel may lack these two.
        _mount_new("mqueue", f"{root}/dev/mqueue")
    with suppress(OSError):
        _mount_new("devpts", f"{root}/dev/pts", "newinstance,ptmxmode=666")
    os.symlink("pts/ptmx", f"{root}/dev/ptmx")
    os.symlink("/proc/self/fd", f"{root}/dev/fd")
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.symlink(f"/proc/self/fd/{number}", f"{root}/dev/{name}")


def is_system_folder(real: str) -> bool:
    return real in map(os.path.realpath, SYSTEM_FOLDERS)


def host_paths(access: Access) -> dict[str, str]:
    """What the sandbox shows of the host, read-only: the real path for each path inside."""
    paths = ["/sys"] if access["only_files"] else [*SYSTEM_FOLDERS, *access["devices"]]
    if access["network"] and os.path.islink("/etc/resolv.conf"):
        paths.append("/etc/resolv.conf")
    shown = {}
    for path in filter(os.path.exists, paths):
        real = os.path.realpath(path)
        if real == path or not any(is_within(real, folder) for folder in SYSTEM_FOLDERS):
            shown[path if path.startswith("/dev/") else real] = real
    # In the sandbox too, /bin may be a link.
    tops = {folder: os.path.realpath(folder) for folder in SYSTEM_FOLDERS}
    for source, target in (*zip(access["only_files"], access["only_files"], strict=True), *access["mounts"]):
        top = "/" + target.split("/")[1]
        if os.path.exists(source):
            shown[tops.get(top, top) + target[len(top) :]] = os.path.realpath(source)
    for name, path, relocatable in access["installations"]:
        shown[installation_path(name, path, relocatable)] = os.path.realpath(path)
    return shown


def _show_host_paths(root: str, access: Access, hidden: tuple[str, ...]) -> None:
    for folder in filter(os.path.islink, SYSTEM_FOLDERS):
        os.symlink(os.path.realpath(folder), root + folder)
    shown = host_paths(access)
    covered = set()
    for inside, real in shown.items():
        for path in hidden:
            if is_within(path, real) and (path != real or is_system_folder(real)) and os.path.exists(path):
                covered.add(inside + path[len(real) :])
        for folder in TEMPORARY_FOLDERS:
            # The way to a mount must not be a place where actions can leave files.
            if parent_of(inside).startswith(folder + "/"):
                covered.add(f"{folder}/{inside[len(folder) + 1 :].partition('/')[0]}")
    below_shown = tuple(inside.rstrip("/") + "/" for inside in shown)
    # Outer paths come first, so a toolchain shows through a hidden home folder, and the reverse.
    for inside in sorted(shown.keys() | covered):
        if inside not in covered or (inside in shown and not is_system_folder(inside)):
            if f"{parent_of(inside)}/".startswith(below_shown):
                _make_room(root + inside, os.path.isdir(shown[inside]))
            _bind(shown[inside], root + inside)
        elif os.path.isfile(root + inside):
            _bind(os.devnull, root + inside)
        elif os.path.exists(root + inside) or parent_of(inside) in TEMPORARY_FOLDERS:
            _mount_new("tmpfs", root + inside, "mode=755")


def _make_room(path: str, for_folder: bool) -> None:
    """Nothing may be made in a folder of the host, so one that lacks `path` becomes a folder of mounts."""
    if os.path.exists(path) and not os.path.islink(path) and os.path.isdir(path) == for_folder:
        return
    while not os.path.isdir(folder := parent_of(path)):
        path = folder
    covered = os.open(folder, os.O_PATH)
    _mount("tmpfs", folder, "tmpfs", _NO_SUID, "mode=755")
    for entry in list(os.scandir(f"/proc/self/fd/{covered}")):
        if (place := f"{folder}/{entry.name}") == path:
            continue
        if entry.is_symlink():
            os.symlink(os.readlink(entry.path), place)
        else:
            _bind(entry.path, place)
    os.close(covered)


def _make_read_only(but: tuple[str, ...]) -> None:
    with open("/proc/self/mountinfo", "rb") as table:
        escaped = [line.split(b" ")[4] for line in table]
    for point in escaped:
        for character in b" \t\n\\":
            point = point.replace(b"\\%03o" % character, bytes([character]))
        path = os.fsdecode(point)
        if path in but:
            continue
        try:
            # The kernel refuses a remount that would clear one of these.
            locked = os.statvfs(path).f_flag & (_NO_SUID | _NO_DEVICES | _NO_EXEC)
        except OSError:
            continue  # It is covered, or closed to this user.
        try:
            _mount(None, path, None, _REMOUNT | _BIND | _READ_ONLY | locked)
        except OSError as error:
            if error.errno != errno.EINVAL:  # Another mount covers it.
                raise
