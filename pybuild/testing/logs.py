"""Keeps `pybuild-testlogs` in step with the latest results."""

import contextlib
import os
import re
import shutil
from pathlib import Path

import xxhash

from pybuild.analysis.test_runs import log_folder
from pybuild.execution.internal import write_file
from pybuild.store.content import token
from pybuild.store.materialize import remove_link_above
from pybuild.store.removal import remove
from pybuild.testing.coverage import COVERAGE_FILE
from pybuild.testing.results import Run, TestResult

_STAMP = ".test.stamp"
_FILES = ("test.log", "test.xml", "test.outputs", "test.outputs_manifest", "test_attempts", COVERAGE_FILE)
_RUN_FOLDER = re.compile(r"shard_\d+_of_\d+|(shard_\d+_of_\d+_)?(run_\d+_of_\d+|timing_\d+)")


def publish(result: TestResult, exec_root: str) -> None:
    """Also removes what earlier results left: a test that did not run has no log."""
    top = f"{exec_root}/{log_folder(result.label, result.configuration)}"
    current = {f"{exec_root}/{run.action.log_folder}" for run in result.runs}
    names = os.listdir(top) if os.path.isdir(top) else []
    for folder in {top, *(f"{top}/{name}" for name in names if _RUN_FOLDER.fullmatch(name))} - current:
        _clear(folder, exec_root)
        # It stays if it also holds the logs of a package of the same name.
        with contextlib.suppress(OSError):
            os.rmdir(folder)
    for run in result.runs:
        publish_run(run)


def publish_run(run: Run) -> None:
    folder = f"{run.exec_root}/{run.action.log_folder}"
    with contextlib.suppress(OSError), open(f"{folder}/{_STAMP}", "rb") as stamp:
        if stamp.read() == _stamp(run, folder):
            return
    from pybuild.testing.junit import run_xml

    _clear(folder, run.exec_root)
    write_file(f"{folder}/test.xml", run_xml(run))
    shutil.copyfile(run.log_file, f"{folder}/test.log")
    if run.outputs:
        shutil.copytree(f"{run.folder}/outputs", f"{folder}/test.outputs", symlinks=True)
    if COVERAGE_FILE in run.files:
        shutil.copyfile(f"{run.folder}/{COVERAGE_FILE}", f"{folder}/{COVERAGE_FILE}")
    if parts := [name for name in run.files if name.startswith("annotations/") and name.endswith(".part")]:
        annotations = b"".join(Path(run.folder, name).read_bytes() for name in parts)
        write_file(f"{folder}/test.outputs_manifest/ANNOTATIONS", annotations)
    for number, log in enumerate(run.ending.failed_attempts, 1):
        write_file(f"{folder}/test_attempts/attempt_{number}.log", log)
    write_file(f"{folder}/{_STAMP}", _stamp(run, folder))


def _clear(folder: str, exec_root: str) -> None:
    remove_link_above(exec_root, f"{folder}/{_STAMP}".removeprefix(f"{exec_root}/"))
    for name in (_STAMP, *_FILES):
        remove(f"{folder}/{name}")


def _stamp(run: Run, folder: str) -> bytes:
    """What the folder was made from, and the state in which it was left."""
    facts: list[object] = [token(content) for content in run.ending.outputs]
    facts += (run.reason, f"{run.ending.seconds:.3f}", run.ending.failed_attempts)
    for name in _FILES:
        with contextlib.suppress(FileNotFoundError):
            status = os.lstat(f"{folder}/{name}")
            facts += (name, status.st_size, status.st_ctime_ns)
    return xxhash.xxh3_128_digest(ascii(facts).encode())
