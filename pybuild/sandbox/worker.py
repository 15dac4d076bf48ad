"""The worker process: it serves one request after another until its pool goes away."""

from __future__ import annotations

import errno
import os
import select

from pybuild.sandbox import files, layer, namespaces, outputs
from pybuild.sandbox.channel import Channel
from pybuild.sandbox.confinement import Confinement
from pybuild.sandbox.files import parent_of
from pybuild.sandbox.in_place import InPlaceInputs
from pybuild.sandbox.input_cache import InputCache
from pybuild.sandbox.staging import StagedTree
from pybuild.sandbox.watch import Unwatchable
from pybuild.store.removal import remove
from pybuild.system import linux
from pybuild.system.children import end_children
from pybuild.system.quick_imports import signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pybuild.sandbox.protocol import Ending, Reply, Request, Settings, Source
    from pybuild.sandbox.watch import Sightings

_MOST_CONFINEMENTS = 6
_NEARLY_FULL = 64 << 20
# Too short for a command to fill the kernel's queue of events.
_SECONDS_BETWEEN_LOOKS = 0.025


class _Confinements:
    """The supervisors for the kinds of access that were last asked for."""

    def __init__(self, settings: Settings, tree: str, pool: Channel) -> None:
        self._settings = settings
        self._tree = tree
        self._pool = pool
        # Least recently used first.
        self._kept: dict[object, Confinement] = {}
        # Of a work folder. They are taken in while a command runs.
        self.sightings: Sightings | None = None

    def run(self, request: Request) -> tuple[Ending, Confinement]:
        access = request["access"]
        # A mount would go on showing a folder that has since been replaced.
        mounted = [path for _, path, _ in access["installations"]] + [path for path, _ in access["mounts"]]
        inodes = [os.stat(path).st_ino for path in mounted]
        key = (
            *access["installations"],
            *inodes,
            *filter(os.path.exists, access["devices"]),
            access["network"],
            access["mounts"],
            *filter(os.path.exists, access["blocked"]),
            access["only_files"],
            access["stamp"],
            # A persistent worker has a supervisor to itself, since any other ends all that a command leaves.
            (worker := request["command"]["worker"]) and worker[0],
        )
        confinement = self._kept.pop(key, None)
        if confinement and not confinement.usable():
            confinement.close()
            confinement = None
        if len(self._kept) == _MOST_CONFINEMENTS:
            self._kept.pop(next(iter(self._kept))).close()
        self._kept[key] = confinement = confinement or Confinement(self._settings, access, self._tree)
        confinement.start(request["command"])
        try:
            return self._relay(confinement), confinement
        except SystemExit:
            if request["command"]["grace_seconds"]:
                confinement.hang_up()
                self._relay(confinement)
            raise

    def _relay(self, confinement: Confinement) -> Ending:
        """Passes streamed output on until the command ends. Raises EOFError if either side is gone."""
        while self._pool.incoming not in self._wait_for([self._pool.incoming, confinement.fileno()]):
            # A cancellation must not leave half a message in a pipe.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
            try:
                if not isinstance(message := confinement.receive(), bytes):
                    return message
                self._pool.send(message)
            finally:
                signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        raise EOFError

    def _wait_for(self, ends: list[int]) -> list[int]:
        """Those that are ready. Events are left to gather, since it costs much to wake for each."""
        events = self.sightings.descriptors if self.sightings else []
        while True:
            select.select(ends + events, [], [])
            ready = select.select(ends, [], [], _SECONDS_BETWEEN_LOOKS)[0]
            if self.sightings:
                self.sightings.catch_up()
            if ready:
                return ready


def _needed_folders(request: Request) -> list[str]:
    parents = map(parent_of, request["output_files"] + request["output_links"])
    return [*parents, *request["output_dirs"], *request["empty_dirs"]]


def _check_space(folder: str, ending: Ending) -> None:
    """A command that met a full disk must not be blamed, nor its outputs trusted."""
    disk = os.statvfs(folder)
    if not disk.f_blocks or disk.f_bavail * disk.f_frsize > _NEARLY_FULL:
        return
    # A compiler removes its partial output, so only its complaint may be left.
    complained = ending["exit_code"] != 0 and b"No space left on device" in ending["log"]
    if complained or not (disk.f_bavail if os.geteuid() else disk.f_bfree):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), folder)


def _with_notes(ending: Ending, notes: bytes) -> Ending:
    if notes:
        ending["log"] += (b"\n" if ending["log"][-1:] not in b"\n" else b"") + notes
    return ending


def _serve_staged(settings: Settings, pool: Channel) -> None:
    folder, isolated = settings["folder"], settings["isolation"] == "namespaces"
    os.mkdir(folder)
    input_cache = InputCache(f"{folder}/inputs")
    tree = StagedTree(
        f"{folder}/tree", input_cache, isolated, layer.WORK_FOLDER if "mirror" in settings else ""
    )
    confinements = _Confinements(settings, tree.root, pool)
    work = None
    if "mirror" in settings:
        from pybuild.sandbox.work import Work

        work = Work(settings, tree.root)
        confinements.sightings = work.tree.sightings
    links: dict[str, Source] = {}
    while True:
        request: Request = pool.receive()
        last_links, links = links, {}
        for name, path, relocatable in request["access"]["installations"]:
            target = namespaces.installation_path(name, path, relocatable) if isolated else path
            links[f"external/{name}"] = (target, "")
        added = request["added"] | links
        removed = [path for path in (*request["removed"], *last_links) if path not in added]
        cwd = request["command"]["cwd"]
        own_cwd = "" if work and files.is_within(cwd, layer.WORK_FOLDER) else cwd
        changed = tree.stage(added, removed, [*_needed_folders(request), own_cwd])
        if work:
            changed += work.prepare(request, will_run=not changed)
        if changed:
            pool.send(("changed", changed))
            continue
        ending, confinement = confinements.run(request)
        opened = tree.notice()
        _check_space(folder, ending)
        if work:
            work.conclude(request, ending)
        found, notes = outputs.collect(tree.root, confinement.view, request)
        keep = request["keep_failed"] and ending["exit_code"] != 0
        outputs.deliver(tree.root, settings["exec_root"], found, keep)
        pool.send(("ran", _with_notes(ending, notes), found, opened))
        if keep:
            return
        # The pool goes on meanwhile. If this fails, it finds the worker dead and starts another.
        try:
            tree.restore(found, search=bool(request["output_dirs"]))
            if not request["command"]["worker"]:
                confinement.empty_temporary_folders()
            input_cache.trim(request["store_limit"])
            if work:
                work.tree.restore()
                work.tree.input_cache.trim(request["store_limit"])
        except OSError:
            return


def _serve_in_place(settings: Settings, pool: Channel) -> None:
    root = settings["exec_root"]
    inputs = InPlaceInputs(root)
    confinements = _Confinements(settings, root, pool)

    def clear_outputs(request: Request) -> None:
        for path in request["output_dirs"] + request["output_files"] + request["output_links"]:
            files.make_folder(root, parent_of(path))
            remove(f"{root}/{path}")

    def serve(request: Request) -> Reply:
        clear_outputs(request)
        if changed := inputs.prepare(request["added"], request["removed"]):
            return ("changed", changed)
        for folder in _needed_folders(request):
            files.make_folder(root, folder)
        if not os.path.isdir(f"{root}/{request['command']['cwd']}"):
            files.make_folder(root, request["command"]["cwd"])
        ending, confinement = confinements.run(request)
        _check_space(root, ending)
        if changed := inputs.modified():
            clear_outputs(request)
            return ("changed", changed)
        found, notes = outputs.collect(root, confinement.view, request, trusted=(files.OUTPUT_ROOT,))
        return ("ran", _with_notes(ending, notes), found, None)

    while True:
        pool.send(serve(pool.receive()))


def _stop(number: int, frame: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise SystemExit


def main(settings: Settings) -> None:
    # Nothing of how pybuild was started may reach an action.
    os.umask(0o022)
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGPIPE, signal.SIGXFSZ}:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGTERM, _stop)
    linux.adopt_orphans()
    pool = Channel(0, 1)
    try:
        (_serve_in_place if settings["isolation"] == "none" else _serve_staged)(settings, pool)
    except (EOFError, BrokenPipeError):
        pass  # The pool is gone, or a supervisor was killed and the pool will start afresh.
    except namespaces.Refused as refusal:
        pool.send(("refused", str(refusal)))
    except Unwatchable as limit:
        pool.send(("unwatchable", str(limit)))
    except OSError as error:
        pool.send(("failed", f"{error.strerror}: {error.filename or settings['exec_root']}"))
    except Exception:
        import traceback

        pool.send(("crashed", traceback.format_exc()))
    finally:
        end_children()
        os._exit(0)
