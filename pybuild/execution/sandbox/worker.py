"""The worker process: it serves one request after another until its pool goes away."""

from __future__ import annotations

import errno
import os
import select

from pybuild.execution.sandbox import files, linux, namespaces, outputs
from pybuild.execution.sandbox.cell import Cell
from pybuild.execution.sandbox.channel import Channel
from pybuild.execution.sandbox.children import end_children
from pybuild.execution.sandbox.files import parent_of
from pybuild.execution.sandbox.in_place import InPlaceInputs
from pybuild.execution.sandbox.light import signal
from pybuild.execution.sandbox.shelf import Shelf
from pybuild.execution.sandbox.staging import StagedTree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pybuild.execution.sandbox.protocol import Ending, Reply, Request, Settings, Source

_MOST_CELLS = 4
_NEARLY_FULL = 64 << 20


class _Cells:
    """The supervisors for the kinds of access that were last asked for."""

    def __init__(self, settings: Settings, tree: str, pool: Channel) -> None:
        self._settings = settings
        self._tree = tree
        self._pool = pool
        # Least recently used first.
        self._cells: dict[object, Cell] = {}

    def run(self, request: Request) -> tuple[Ending, Cell]:
        access = request["access"]
        # A mount would go on showing a folder that has since been replaced.
        inodes = [os.stat(path).st_ino for _, path, _ in access["installations"]]
        key = (
            *access["installations"],
            *inodes,
            *filter(os.path.exists, access["devices"]),
            access["network"],
        )
        cell = self._cells.pop(key, None)
        if cell and not cell.usable():
            cell.close()
            cell = None
        if len(self._cells) == _MOST_CELLS:
            self._cells.pop(next(iter(self._cells))).close()
        self._cells[key] = cell = cell or Cell(self._settings, access, self._tree)
        cell.start(request["command"])
        if self._pool.incoming in select.select([self._pool.incoming, cell.fileno()], [], [])[0]:
            raise SystemExit  # The pool's process is gone.
        return cell.finish(), cell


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
    shelf = Shelf(f"{folder}/shelf")
    # Without namespaces an action can link an input to where no watch sees it, or be root.
    tree = StagedTree(f"{folder}/tree", shelf, watched=isolated)
    cells = _Cells(settings, tree.root, pool)
    links: dict[str, Source] = {}
    while True:
        request: Request = pool.receive()
        last_links, links = links, {}
        for name, path, relocatable in request["access"]["installations"]:
            target = namespaces.installation_path(name, path, relocatable) if isolated else path
            links[f"external/{name}"] = (target, "")
        added = request["added"] | links
        removed = [path for path in (*request["removed"], *last_links) if path not in added]
        changed = tree.stage(added, removed, [*_needed_folders(request), request["command"]["cwd"]])
        if changed:
            pool.send(("changed", changed))
            continue
        ending, cell = cells.run(request)
        tree.notice()
        _check_space(folder, ending)
        found, notes = outputs.collect(tree.root, cell.view, request)
        keep = request["keep_failed"] and ending["exit_code"] != 0
        outputs.deliver(tree.root, settings["exec_root"], found, keep)
        pool.send(("ran", _with_notes(ending, notes), found))
        if keep:
            return
        # The pool goes on meanwhile. If this fails, it finds the worker dead and starts another.
        try:
            tree.restore(found, search=bool(request["output_dirs"]))
            cell.empty_temporary_folders()
            shelf.trim(request["store_limit"])
        except OSError:
            return


def _serve_in_place(settings: Settings, pool: Channel) -> None:
    root = settings["exec_root"]
    inputs = InPlaceInputs(root)
    cells = _Cells(settings, root, pool)

    def clear_outputs(request: Request) -> None:
        for path in request["output_dirs"] + request["output_files"] + request["output_links"]:
            files.make_folder(root, parent_of(path))
            files.remove(f"{root}/{path}")

    def serve(request: Request) -> Reply:
        clear_outputs(request)
        if changed := inputs.prepare(request["added"], request["removed"]):
            return ("changed", changed)
        for folder in _needed_folders(request):
            files.make_folder(root, folder)
        if not os.path.isdir(f"{root}/{request['command']['cwd']}"):
            files.make_folder(root, request["command"]["cwd"])
        ending, cell = cells.run(request)
        _check_space(root, ending)
        if changed := inputs.modified():
            clear_outputs(request)
            return ("changed", changed)
        found, notes = outputs.collect(root, cell.view, request, trusted=(files.OUTPUT_ROOT,))
        return ("ran", _with_notes(ending, notes), found)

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
    except OSError as error:
        pool.send(("failed", f"{error.strerror}: {error.filename or settings['exec_root']}"))
    except Exception:
        import traceback

        pool.send(("crashed", traceback.format_exc()))
    finally:
        end_children()
        os._exit(0)
