"""`pybuild build` and `run`."""

import os
from typing import Any

import click

from pybuild.analysis.run_under import RunUnder, require_program
from pybuild.analysis.test_script import with_setup
from pybuild.api.file import MAIN_RUNFILES
from pybuild.api.providers import RunEnvironmentInfo
from pybuild.api.target import Target
from pybuild.cli import flags as options
from pybuild.cli.building import repeat_on_change, run_build
from pybuild.cli.building_command import BuildingCommand
from pybuild.cli.flags.test_choice import test_choice_flags, with_test_choice
from pybuild.cli.invocation import Invocation, Launch
from pybuild.cli.pattern_file import pattern_file_flag, patterns_of
from pybuild.errors import ExitCode, UserError
from pybuild.execution import run_folder
from pybuild.session import BuildResult, Session
from pybuild.store.holds import OWNER_FILE


@click.command(cls=BuildingCommand)
@click.argument("patterns", nargs=-1)
@options.switch("dry_run", "-n", help="Say what would run, and run nothing.")
@options.switch("check_determinism", help="Run every command twice, and name the outputs that differ.")
@options.switch("build", default=True, help="With --nobuild, stop after analysis.")
@pattern_file_flag
@test_choice_flags
@options.watch_flag
@options.build_flags
@click.pass_obj
def build(invocation: Invocation, /, patterns: tuple[str, ...], **flags: object) -> int:
    """Build targets: //a:b, :all, //a/..., and -//a/b/... to leave some out."""

    def build_once() -> int:
        asked = patterns_of(flags, patterns, "name what to build, such as //... for everything")
        request = with_test_choice(options.request(flags, asked, invocation.folder), flags)
        return run_build(invocation, flags, request, actions_only=True).exit_code

    return repeat_on_change(invocation, flags, build_once)


@click.command(cls=BuildingCommand, inherits=("build",))
@click.argument("label")
@click.argument("arguments", nargs=-1)
@options.run_under_flag
@options.build_flags
@click.pass_obj
def run(invocation: Invocation, /, label: str, arguments: tuple[str, ...], **flags: Any) -> int | Launch:
    """Build a program and run it. Its arguments follow --."""
    options.require_downloads(flags)
    under = RunUnder.parse(flags["run_under"])
    labels = (label, under.program) if under and under.is_label else (label,)
    launches: list[Launch] = []

    def prepare(session: Session, result: BuildResult) -> None:
        if result.exit_code:
            return
        targets = [goal.target for goal in result.analysis.goals]
        if len(targets) != len(labels):
            message = f"{' and '.join(labels)} must {'each ' if labels[1:] else ''}name exactly one target"
            raise UserError(message, exit_code=ExitCode.BAD_COMMAND_LINE)
        files = [file for target in targets for file in target.files_to_run.inputs()]
        held = session.repositories.services.store.guard.in_use()
        root = run_folder.prepare(session.output_base, session.exec_root, files, invocation.client, held)
        launch = _launch(session, root, targets[0], arguments)
        if under:
            launch = _run_under(session, root, under, launch, *targets)
        argv = with_setup(launch.argv, targets[0], root)
        launches.append(launch._replace(argv=argv, lock=f"{root}/{OWNER_FILE}"))

    result = run_build(
        invocation, flags, options.request(flags, labels, invocation.folder), afterwards=prepare
    )
    return result.exit_code or launches[0]


def _run_under(
    session: Session,
    root: str,
    under: RunUnder,
    launch: Launch,
    target: Target,
    wrapper: Target | None = None,
) -> Launch:
    environment = dict(launch.env)
    if wrapper:
        under = under.at(require_program(wrapper).on_disk(root))
        # Each of the two then finds its own runfiles.
        environment.pop("RUNFILES_DIR", None)
    session.local.link_sources()
    argv, variables = under.finding_sources([session.root, session.exec_root]).start(target, launch.argv)
    return Launch(argv, launch.cwd, environment | variables)


def _launch(session: Session, root: str, target: Target, arguments: tuple[str, ...]) -> Launch:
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
        environment["RUNFILES_DIR"] = tree.on_disk(root)
        cwd = f"{environment['RUNFILES_DIR']}/{MAIN_RUNFILES}"
    if target.is_test:
        environment |= {
            "TEST_SRCDIR": os.path.dirname(cwd),
            "TEST_WORKSPACE": MAIN_RUNFILES,
            "TEST_TMPDIR": f"{root}/tmp",
        }
    environment |= target.info(RunEnvironmentInfo).get("environment", {})
    return Launch([program.on_disk(root), *target.arguments, *arguments], cwd, environment)
