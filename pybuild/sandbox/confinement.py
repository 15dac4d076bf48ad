"""A worker's handle on one supervisor, confined once for all actions with the same access."""

from __future__ import annotations

import os
import select
import stat

from pybuild.sandbox import landlock, namespaces
from pybuild.sandbox.channel import Channel, Handover
from pybuild.sandbox.files import is_within
from pybuild.sandbox.supervisor import Supervisor
from pybuild.sandbox.view import View
from pybuild.store.removal import remove
from pybuild.system import linux
from pybuild.system.children import end_children, lead_own_namespace
from pybuild.system.quick_imports import signal, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from pybuild.sandbox.protocol import Access, Command, Ending, Settings

# A temporary folder that still has this time of modification needs no listing.
_EMPTY_TIME = 946_684_801 * 10**9


def confine(settings: Settings, access: Access, tree: str, temporary: str) -> str:
    """Confines this process, and returns where it now finds `tree`.

    With namespaces it is a child that returns, while the caller only waits for it and exits.
    """
    hidden = (*settings["hidden"], *access["blocked"])
    if settings["isolation"] == "namespaces":
        namespaces.unshare(access["network"])
        if child := os.fork():
            os.closerange(3, os.sysconf("SC_OPEN_MAX"))
            os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) & 0xFF)
        lead_own_namespace()
        namespaces.enter_root(tree, temporary, access, hidden)
        return namespaces.EXEC_ROOT
    linux.adopt_orphans()
    if settings["isolation"] == "plain":
        landlock.restrict((tree, temporary), access, hidden)
    return tree


def environment(settings: Settings, env: dict[str, str], temporary: str) -> dict[str, str]:
    """A plain sandbox has no /tmp of its own, so it names another folder."""
    if settings["isolation"] == "plain" and env.get("TMPDIR", "/tmp") == "/tmp":
        return {**env, "TMPDIR": temporary}
    return env


class _TemporaryFolder:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._mode = os.fstat(self._descriptor).st_mode
        self._mount_points = set(os.listdir(descriptor))
        self._mark_empty()

    def empty(self) -> None:
        status = os.fstat(self._descriptor)
        if (status.st_mode, status.st_mtime_ns) != (self._mode, _EMPTY_TIME):
            os.fchmod(self._descriptor, stat.S_IMODE(self._mode))
            for name in set(os.listdir(self._descriptor)) - self._mount_points:
                remove(name, within=self._descriptor)
            self._mark_empty()

    def close(self) -> None:
        os.close(self._descriptor)

    def _mark_empty(self) -> None:
        os.utime(self._descriptor, ns=(_EMPTY_TIME, _EMPTY_TIME))


class Confinement:
    def __init__(self, settings: Settings, access: Access, tree: str) -> None:
        self._settings = settings
        self._temporary = settings["folder"] and f"{settings['folder']}/tmp-{os.urandom(4).hex()}"
        if self._temporary:
            os.mkdir(self._temporary)
        requests, replies, handover = os.pipe(), os.pipe(), Handover()
        self._process = os.fork()
        if not self._process:
            self._supervise(Channel(requests[0], replies[1]), handover, access, tree)
        os.close(requests[0])
        os.close(replies[1])
        self._channel = Channel(replies[0], requests[1])
        state, detail = self._channel.receive()
        if state == "refused":
            raise namespaces.Refused(detail)
        if state == "failed":
            raise OSError(*detail)
        # Whether an action left something that only a new confinement is free of.
        self._soiled = False
        # Never by a path through /proc, where the supervisor's id may be another process's.
        root, *folders = handover.take()
        if settings["isolation"] == "namespaces":
            self.view = View(root, namespaces.EXEC_ROOT)
        else:
            self.view = self._host_view(root, access, tree)
        self._temporary_folders = [_TemporaryFolder(folder) for folder in folders]

    def fileno(self) -> int:
        """Readable when there is something to `receive`, or the supervisor has ended."""
        return self._channel.incoming

    def usable(self) -> bool:
        """For an idle confinement."""
        return not self._soiled and not select.select([self], [], [], 0)[0]

    def start(self, command: Command) -> None:
        self._channel.send({**command, "env": environment(self._settings, command["env"], self._temporary)})

    def receive(self) -> Ending | bytes:
        """The end of the command, or a chunk of its output. Raises EOFError if the supervisor is gone."""
        reply: tuple[Ending, bool] | bytes = self._channel.receive()
        if isinstance(reply, bytes):
            return reply
        ending, self._soiled = reply
        return ending

    def hang_up(self) -> None:
        """The supervisor then ends its command, with the command's grace, and exits."""
        os.close(self._channel.outgoing)

    def empty_temporary_folders(self) -> None:
        for folder in self._temporary_folders:
            folder.empty()

    def close(self) -> None:
        self._channel.close()
        self.view.close()
        for folder in self._temporary_folders:
            folder.close()
        with suppress(ChildProcessError):
            os.waitpid(self._process, 0)
        if self._temporary:
            remove(self._temporary)

    def _host_view(self, root: int, access: Access, tree: str) -> View:
        own = [tree, self._temporary, *(os.path.realpath(path) for _, path, _ in access["installations"])]
        hidden = [folder for folder in self._settings["hidden"] if folder != "/"]

        def shows(path: str) -> bool:
            nearest = max((folder for folder in own + hidden if is_within(path, folder)), key=len, default="")
            return nearest in own or not nearest

        return View(root, tree, shows)

    def _supervise(self, channel: Channel, handover: Handover, access: Access, tree: str) -> NoReturn:
        try:
            # Without a handler, the first process of a namespace cannot be signalled from within.
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            # Other confinements must see the end of their pipes when the worker dies.
            for descriptor in map(int, os.listdir("/proc/self/fd")):
                if descriptor not in (channel.incoming, channel.outgoing, handover.fileno()):
                    with suppress(OSError):
                        os.close(descriptor)
            self._serve(channel, handover, access, tree)
        finally:
            try:
                end_children()
            finally:
                os._exit(0)

    def _serve(self, channel: Channel, handover: Handover, access: Access, tree: str) -> None:
        try:
            exec_root = confine(self._settings, access, tree, self._temporary)
            handover.give([os.open("/", os.O_PATH), *self._open_temporary_folders()])
        except namespaces.Refused as refusal:
            return channel.send(("refused", str(refusal)))
        except OSError as error:
            return channel.send(("failed", (error.errno, error.strerror, error.filename)))
        # Opened only now, so that it is the sandbox's read-only mount of the device.
        null = os.open(os.devnull, os.O_RDONLY)
        os.set_inheritable(null, True)
        for standard in (0, 1, 2):
            os.dup2(null, standard)
        objects = namespaces.SystemVObjects() if self._settings["isolation"] == "namespaces" else None
        supervisor = Supervisor(channel, exec_root)
        channel.send(("ready", None))
        while True:
            ending = supervisor.run(channel.receive())
            channel.send((ending, objects is not None and objects.exist()))

    def _open_temporary_folders(self) -> list[int]:
        """For the supervisor, once it is confined."""
        if self._settings["isolation"] == "namespaces":
            # One that the kernel could not mount is a read-only folder.
            folders = [folder for folder in namespaces.TEMPORARY_FOLDERS if os.access(folder, os.W_OK)]
        else:
            folders = [self._temporary] if self._temporary else []
        return [os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW) for folder in folders]
