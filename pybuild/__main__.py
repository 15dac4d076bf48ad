"""The `pybuild` command. Starting it is most of a build with nothing to do, so it imports little."""

import os
import sys

from pybuild import startup, workspace
from pybuild.quick import may_be_quick
from pybuild.system.quick_imports import signal

# These paths mean something else in another process.
_OWN_STREAMS = ("/dev/std", "/dev/fd/", "/dev/tty", "/proc/self/")
_BAD_COMMAND_LINE, _ENVIRONMENT = 2, 36
_ABOVE_A_SCRIPTS_DESCRIPTORS = 64


def main() -> None:
    # The next file to be opened would take the place of a closed stream.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    sys.stdout = sys.stdout or open(1, "w", closefd=False)  # noqa: SIM115
    sys.stderr = sys.stderr or open(2, "w", closefd=False)  # noqa: SIM115
    argv = sys.argv[1:]
    own = argv[: argv.index("--")] if "--" in argv else argv
    try:
        root = workspace.find_workspace(os.getcwd())
    except FileNotFoundError:
        sys.stderr.write("ERROR: the working directory no longer exists; change into it again\n")
        sys.exit(_ENVIRONMENT)
    alone = "--nodaemon" in own or "--watch" in own or os.environ.get("PYBUILD_NODAEMON") or not own
    alone = alone or any(word.rpartition("=")[2].startswith(_OWN_STREAMS) for word in own)
    if "--nodaemon" in own:
        argv.remove("--nodaemon")
    argv, output_base = _after_startup_options(argv, root)
    if root and os.geteuid() == 0:
        named = workspace.named_cache_dir()
        if not output_base.startswith(named) and workspace.cache_dir() != named:
            sys.stderr.write(f"WARNING: {named} is another user's, so root uses {workspace.cache_dir()}\n")
    if may_be_quick(argv):
        # Where it is ignored, no child's exit code can be had, and a build has children before its `Host`.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    result: object = None
    if root and argv and argv[0] not in startup.STANDALONE and "_PYBUILD_COMPLETE" not in os.environ:
        result = _ask_alone(output_base, argv) if alone else _ask_resident(root, output_base, argv)
    if result is None:
        if root and may_be_quick(argv):
            from pybuild.host import head_start
            from pybuild.quick.answer import has_record

            # A record that gave no answer means that something has changed.
            head_start.start(output_base, expects_work=has_record(output_base, argv))
        from pybuild.daemon.host import run_in_process

        result = run_in_process(argv)
    if isinstance(result, tuple):
        _launch(*result)
    # Freeing the graph would take as long as a small build.
    os._exit(result if isinstance(result, int) else 1)


def _after_startup_options(argv: list[str], root: str | None) -> tuple[list[str], str]:
    """The rest of the command line, and the output base."""
    try:
        return startup.settle(argv, root), startup.output_base(root) if root else ""
    except workspace.StartupError as error:
        place = f"{error.path}:{error.number}: " if error.path else ""
        sys.stderr.write(
            f"ERROR: {place}{error.message}\n" + (f"  hint: {error.hint}\n" if error.hint else "")
        )
        sys.exit(_BAD_COMMAND_LINE)


def _ask_alone(output_base: str, argv: list[str]) -> int | None:
    """The exit code, if the command has a quick answer."""
    if not may_be_quick(argv):
        return None
    from pybuild.quick.answer import answer

    return 0 if answer(output_base, argv) else None


def _ask_resident(root: str, output_base: str, argv: list[str]) -> object:
    from pybuild.daemon import client

    if client.has_server(output_base) or _ask_alone(output_base, argv) is None:
        return client.send_command(root, output_base, argv, start=argv[0] != "shutdown")
    # So that the next command, after an edit, is as quick as if this one had gone there.
    client.warm_up(root, output_base, argv)
    return 0


def _launch(argv: list[str], cwd: str, environment: dict[str, str], lock: str) -> None:
    import contextlib
    import errno
    import fcntl

    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    with contextlib.suppress(OSError), open(lock, "rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        # The program inherits this copy.
        fcntl.fcntl(file, fcntl.F_DUPFD, _ABOVE_A_SCRIPTS_DESCRIPTORS)
    for name in startup.VARIABLES:
        environment.pop(name, None)
    try:
        os.chdir(cwd)
        os.execve(argv[0], argv, environment)
    except OSError as error:
        # A script with no #! line.
        if error.errno == errno.ENOEXEC:
            os.execve("/bin/sh", ["/bin/sh", *argv], environment)
        sys.stderr.write(f"ERROR: cannot run {argv[0]}: {error.strerror}\n")


if __name__ == "__main__":
    main()
