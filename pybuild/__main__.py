"""The `pybuild` command."""

import gc
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor


def main() -> None:
    from pybuild.cli.main import run_command
    from pybuild.engine.files import Watcher
    from pybuild.session import Session

    gc.set_threshold(200_000, 50, 100)
    interrupted = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: interrupted.set())
    sessions: dict[str, Session] = {}

    def open_session(root: str) -> Session:
        if root not in sessions:
            sessions[root] = Session(root, Watcher(), interrupted)
        return sessions[root]

    result = ThreadPoolExecutor(1).submit(run_command, sys.argv[1:], open_session, interrupted).result()
    for session in sessions.values():
        session.close()
    sys.stdout.flush()
    if isinstance(result, int):
        os._exit(result)
    os.chdir(result.cwd)
    os.execve(result.argv[0], result.argv, result.env)


if __name__ == "__main__":
    main()
