"""Opens a shell, or runs a command, in a sandbox around the kept tree of a failed action."""

import marshal
import os
import shlex
import signal
import subprocess
import sys

from pybuild.sandbox.confinement import confine, environment
from pybuild.sandbox.protocol import Access, Command, Settings
from pybuild.system.children import end_children


def main(folder: str) -> None:
    settings: Settings
    access: Access
    command: Command
    with open(f"{folder}/action", "rb") as file:
        settings, access, command = marshal.load(file)
    temporary = f"{folder}/tmp"
    os.makedirs(temporary, exist_ok=True)
    env = environment(settings, command["env"], temporary)
    argv = sys.argv[3:]
    if not argv:
        print(f"The action ran: {shlex.join(command['argv'])}", file=sys.stderr)
        argv = ["/bin/bash", "--norc"] if os.path.exists("/bin/bash") else ["/bin/sh"]
        env = {"TERM": os.environ.get("TERM", "dumb"), **env}
    os.umask(0o022)
    # Ctrl-C is for the shell.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    exec_root = confine(settings, access, f"{folder}/tree", temporary)
    try:
        code = subprocess.call(argv, env=env, cwd=f"{exec_root}/{command['cwd']}")
    except OSError as error:
        sys.exit(f"pybuild: cannot run {argv[0]}: {error.strerror}")
    end_children()
    sys.exit(code if code >= 0 else 128 - code)
