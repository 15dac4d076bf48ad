"""Notes which lines a Python program reaches. Under `pybuild coverage`, sitecustomize imports this.

Each line is written at once and then no longer watched, so loops run at full speed, and a process
that forks, is killed or calls `os._exit` loses nothing.
"""

import os
import sys


def watch(folder):
    monitoring = sys.monitoring
    log = f"{folder}/{os.getpid()}.pylines"
    with open(os.environ["COVERAGE_MANIFEST"], "rb") as manifest:
        sources = os.fsdecode(manifest.read()).splitlines()
    main = os.environ["TEST_WORKSPACE"]
    names = {s.removeprefix("external/") if s.startswith("external/") else f"{main}/{s}" for s in sources}

    def name_of(code):
        return os.path.abspath(code.co_filename).rpartition(".runfiles/")[2]

    def on_start(code, offset):
        if name_of(code) in names:
            monitoring.set_local_events(tool, code, monitoring.events.LINE)
        return monitoring.DISABLE

    # A test may replace `open`, or close every descriptor, so the log is opened anew by its own means.
    def on_line(code, line, open=os.open, write=os.write, close=os.close):
        descriptor = open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        write(descriptor, os.fsencode(f"{name_of(code)}:{line}\n"))
        close(descriptor)
        return monitoring.DISABLE

    # Not COVERAGE_ID, which is left to a test that uses coverage.py itself.
    tool = 4
    monitoring.use_tool_id(tool, "pybuild coverage")
    monitoring.register_callback(tool, monitoring.events.PY_START, on_start)
    monitoring.register_callback(tool, monitoring.events.LINE, on_line)
    monitoring.set_events(tool, monitoring.events.PY_START)
