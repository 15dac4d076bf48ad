"""`pybuild build`, `run` and `install`."""

import os
import shutil

import click

from pybuild.api.file import MAIN_RUNFILES, File
from pybuild.api.providers import RunEnvironmentInfo
from pybuild.api.target import Target
from pybuild.cli import flags as options
from pybuild.cli.building import repeat_on_change, run_build
from pybuild.cli.invocation import Command, Invocation, Launch
from pybuild.errors import ExitCode, UserError
from pybuild.session import BuildResult, Session
from pybuild.store.materialize import remove, temporary_beside


@click.command(cls=Command)
@click.argument("patterns", nargs=-1)
@options.switch("dry_run", "-n", help="Say what would run, and run nothing.")
@options.switch("check_determinism", help="Run every command twice, and name the outputs that differ.")
@options.switch("build", default=True, help="With --nobuild, stop after analysis.")
@options.watch_flag
@options.build_flags
@click.pass_obj
def build(invocation: Invocation, /, patterns: tuple[str, ...], **flags: object) -> int:
    """Build targets: //a:b, :all, //a/..., and -//a/b/... to leave some out."""
    if not patterns:
        raise click.UsageError("name what to build, such as //... for everything")
    request = options.request(flags, patterns, invocation.folder)
    return repeat_on_change(invocation, flags, lambda: run_build(invocation, flags, request).exit_code)


@click.command(cls=Command, inherits=("build",))
@click.argument("label")
@click.argument("arguments", nargs=-1)
@options.build_flags
@click.pass_obj
def run(invocation: Invocation, /, label: str, arguments: tuple[str, ...], **flags: object) -> int | Launch:
    """Build a program and run it. Its arguments follow --."""
    options.require_downloads(flags)
    launches: list[Launch] = []

    def prepare(session: Session, result: BuildResult) -> None:
        if not result.exit_code:
            if len(result.analysis.goals) != 1:
                raise UserError(f"{label} must name exactly one target", exit_code=ExitCode.BAD_COMMAND_LINE)
            launches.append(_launch(session, result.analysis.goals[0].target, arguments))

    result = run_build(
        invocation, flags, options.request(flags, (label,), invocation.folder), afterwards=prepare
    )
    return result.exit_code or launches[0]


def _launch(session: Session, target: Target, arguments: tuple[str, ...]) -> Launch:
    program, tree = target.files_to_run.executable, target.files_to_run.tree
    if program is None or not (tree or (program.is_source and os.access(program.origin, os.X_OK))):
        raise UserError(f"{target.label} is not executable", exit_code=ExitCode.BAD_COMMAND_LINE)
    environment = {
        **os.environ,
        "BUILD_WORKSPACE_DIRECTORY": session.root,
        "BUILD_WORKING_DIRECTORY": os.getcwd(),
    }
    # Those of an outer test or program would lead this one to the wrong runfiles.
    for name in ("RUNFILES_DIR", "RUNFILES_MANIFEST_FILE", "TEST_SRCDIR"):
        environment.pop(name, None)
    cwd = os.getcwd()
    if tree:
        environment["RUNFILES_DIR"] = tree.on_disk(session.exec_root)
        cwd = f"{environment['RUNFILES_DIR']}/{MAIN_RUNFILES}"
    if target.is_test:
        scratch = f"{session.output_base}/run_tmp"
        remove(scratch)
        os.makedirs(scratch)
        environment |= {
            "TEST_SRCDIR": os.path.dirname(cwd),
            "TEST_WORKSPACE": MAIN_RUNFILES,
            "TEST_TMPDIR": scratch,
        }
    environment |= target.info(RunEnvironmentInfo).get("environment", {})
    return Launch([program.on_disk(session.exec_root), *target.arguments, *arguments], cwd, environment)


@click.command(cls=Command, inherits=("build",))
@click.argument("patterns", nargs=-1, required=True)
@click.option("--prefix", required=True, metavar="DIR", help="Where to install.")
@options.build_flags
@click.pass_obj
def install(invocation: Invocation, /, patterns: tuple[str, ...], prefix: str, **flags: object) -> int:
    """Build targets, and copy their bitcode and libraries to DIR/lib and their programs to DIR/bin."""
    options.require_downloads(flags)

    def copy(session: Session, result: BuildResult) -> None:
        if not result.exit_code:
            for name, file in _installed_files(result).items():
                mode = 0o644 if name.endswith((".bc", ".a")) else 0o755
                _copy(file.on_disk(session.exec_root), os.path.join(options.absolute(prefix), name), mode)
                invocation.terminal.say(f"Installed {os.path.join(prefix, name)}")

    return run_build(
        invocation, flags, options.request(flags, patterns, invocation.folder), afterwards=copy
    ).exit_code


def _installed_files(result: BuildResult) -> dict[str, File]:
    installed: dict[str, File] = {}
    for target, shown, _ in result.analysis.goals:
        if target.rule and target.rule.value("testonly"):
            continue
        places = {
            f"lib/{file.basename}": file for file in shown.to_list() if file.extension in ("bc", "a", "so")
        }
        program, tree = target.files_to_run.executable, target.files_to_run.tree
        if program and tree and program not in places.values():
            places[f"bin/{program.basename}"] = program
            # A program that needs more than itself takes its runfiles along.
            if len(layout := target.default_runfiles.layout()) > 1:
                places |= {f"bin/{program.basename}.runfiles/{path}": file for path, file in layout.items()}
        for name, file in places.items():
            if (other := installed.setdefault(name, file)).path != file.path:
                raise UserError(f"both {other.path} and {file.path} would be installed as {name}")
    return installed


def _copy(origin: str, destination: str, mode: int) -> None:
    os.makedirs(os.path.dirname(destination), exist_ok=True)
    if os.path.isdir(origin):
        remove(destination)
        shutil.copytree(origin, destination)
        return
    staged = temporary_beside(destination)
    shutil.copyfile(origin, staged)
    os.chmod(staged, mode)
    os.replace(staged, destination)
