"""`pybuild install`. The rules in rules/release say what each target installs, and lay the tree out."""

import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import click

from pybuild import programs
from pybuild.analysis.request import Goal
from pybuild.api.depset import EMPTY
from pybuild.api.file import File
from pybuild.api.providers import OutputGroupInfo
from pybuild.cli import flags as options
from pybuild.cli.building import run_build
from pybuild.cli.building_command import BuildingCommand
from pybuild.cli.install_archive import unpack
from pybuild.cli.invocation import Invocation
from pybuild.cli.pattern_file import pattern_file_flag, patterns_of
from pybuild.cli.terminal import Terminal
from pybuild.errors import UserError
from pybuild.repositories.catalog import RULES_DIR
from pybuild.repositories.conda.environment import STARTERS
from pybuild.session import BuildResult, Session
from pybuild.store.materialize import temporary_beside
from pybuild.store.removal import remove

_ASPECT = "@pybuild//rules/release:install.bzl%install"
_DESCRIPTION, _INPUTS = "_install_description_INTERNAL_", "_install_inputs_INTERNAL_"
_TOOL = f"{RULES_DIR}/release/tool"
# The fields of a description that hold for any of the target's files.
_ORIGINS = ("loadable", "strips", "objcopy", "unstripped", "linked_packages")
_LIBRARY = re.compile(r".*\.(a|bc|lo|so[.\d]*)")


@click.command(cls=BuildingCommand, inherits=("build",))
@click.argument("patterns", nargs=-1)
@click.option("--prefix", required=True, metavar="DIR", help="Where to install. $DESTDIR comes before it.")
@pattern_file_flag
@options.build_flags
@click.pass_obj
def install(invocation: Invocation, /, patterns: tuple[str, ...], prefix: str, **flags: object) -> int:
    """Build targets, and install them under DIR with all that they need to run."""
    options.require_downloads(flags)
    if not prefix:
        raise click.UsageError("--prefix cannot be empty")
    patterns = patterns_of(flags, patterns, "name what to install, such as //... for everything")
    request = options.request(flags, patterns, invocation.folder)
    groups = [name.lstrip("+") for name in request.output_groups if not name.startswith("-")]
    if all(name[0] in "+-" for name in request.output_groups) and "-default" not in request.output_groups:
        groups.append("default")
    others = tuple(name for name in groups if name != "default")
    request = request._replace(
        aspects=(*request.aspects, _ASPECT),
        aspect_parameters=(*request.aspect_parameters, ("install_prefix", options.absolute(prefix))),
        output_groups=(*others, _DESCRIPTION, _INPUTS),
    )
    destdir = os.environ.get("DESTDIR")
    shown = os.path.normpath(destdir + "/" + options.absolute(prefix)) if destdir else prefix
    # As programs will see it. Under DESTDIR, this machine's links say nothing of that.
    final = options.absolute(prefix) if destdir else os.path.realpath(options.absolute(prefix))

    def put_in_place(session: Session, result: BuildResult) -> None:
        if result.exit_code:
            return
        with tempfile.TemporaryDirectory(dir=session.output_base, prefix="install-") as scratch:
            descriptions = [
                description
                for goal in result.analysis.goals
                for description in _descriptions(goal, groups, session.exec_root)
            ]
            if not descriptions:
                if patterns:
                    invocation.terminal.warning(f"{' '.join(patterns)} has nothing to install")
                return
            tree = f"{scratch}/tree"
            if parts := [each for each in descriptions if "archive" not in each]:
                _assemble(session, parts, scratch, final, invocation.terminal)
            for each in (each for each in descriptions if "archive" in each):
                unpack(
                    f"{session.exec_root}/{each['archive']}",
                    each["prefixes"],
                    tree,
                    invocation.terminal.warning,
                )
            for name in _move_into(tree, options.absolute(shown)):
                invocation.terminal.say(f"Installed {os.path.join(shown, name)}")

    return run_build(invocation, flags | {"show_result": 0}, request, afterwards=put_in_place).exit_code


def _descriptions(goal: Goal, groups: list[str], exec_root: str) -> list[dict[str, Any]]:
    """What the goal installs, in the form that rules/release/tool reads."""
    target = goal.target
    provided = target.info(OutputGroupInfo)
    described = []
    for file in provided.get(_DESCRIPTION, EMPTY).to_list():
        with open(file.on_disk(exec_root), "rb") as text:
            described.append(json.load(text))

    # The aspect describes the default outputs of a whole rule. A single file, or another group, is less.
    chosen: list[File] = target.files.to_list() if target.is_file else []
    chosen += [file for name in groups for file in provided.get(name, EMPTY).to_list()]
    loose = [file.path for file in chosen if _LIBRARY.fullmatch(file.basename)]
    testonly = bool(target.rule and target.rule.value("testonly"))
    found = described if "default" in groups and not target.is_file else []
    if whole := next((each["instead"] for each in found if "instead" in each), None):
        if goal.named:
            raise UserError(
                f"{target.label} is installed only with the rest of its project", hint=f"name {whole}"
            )
        return []
    # No aspect applies to a source file, which a conda repository's program is.
    starters = [file for file in chosen if file.in_installation and file.dirname.endswith(f"/{STARTERS}")]
    if (loose or starters) and not testonly:
        found.append({
            "label": str(target.label),
            "loose_libraries": loose,
            "programs": [{"source": file.path, "place": f"bin/{file.basename}"} for file in starters],
            "loadable": [],
            "patchelf": "external/patchelf/bin/patchelf",
            **{name: each[name] for each in described for name in _ORIGINS if name in each},
        })  # fmt: skip
    if goal.named and not found:
        reason = "it is only for tests" if testonly else "it has no program, library, header or bitcode"
        raise UserError(
            f"{target.label} installs nothing: {reason}",
            target.rule.location if target.rule else None,
            hint="a release() gives any file a place",
        )
    return found


def _assemble(
    session: Session, descriptions: list[dict[str, Any]], scratch: str, prefix: str, terminal: Terminal
) -> None:
    with open(f"{scratch}/descriptions.json", "w", encoding="ascii") as file:
        json.dump(descriptions, file)
    session.repositories.get("patchelf")
    session.local.begin_build()
    session.local.link_sources()
    tool = [sys.executable, "-B", f"{_TOOL}/assemble.py", f"--tree={scratch}/tree", f"--prefix={prefix}"]
    # It finds pyelftools wherever this process would.
    env = os.environ | {"PYTHONPATH": os.pathsep.join([_TOOL, *map(os.path.abspath, sys.path)])}
    done = programs.run([*tool, file.name], cwd=session.exec_root, env=env)
    problems = []
    for line in os.fsdecode(done.stderr).splitlines():
        if line.startswith("WARNING: "):
            terminal.warning(line.removeprefix("WARNING: "))
        else:
            problems.append(line)
    if done.code:
        raise UserError("\n".join(problems) or "laying out the files was interrupted")


def _units(tree: str, folder: str = "") -> Iterator[str]:
    """What is replaced in one step: each file, and each program's runfiles, so that none of the old stays."""
    for entry in sorted(os.scandir(os.path.join(tree, folder)), key=lambda entry: entry.name):
        name = os.path.join(folder, entry.name)
        if entry.is_dir(follow_symlinks=False) and not (
            name.endswith(".runfiles") or _is_empty_folder(entry.path)
        ):
            yield from _units(tree, name)
        else:
            yield name


def _is_empty_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path) and not os.listdir(path)


def _make_folders(tree: str, prefix: str, folder: str) -> None:
    """A new one gets the mode that it has in the tree."""
    if not folder:
        os.makedirs(prefix, exist_ok=True)
    elif not os.path.isdir(destination := os.path.join(prefix, folder)):
        _make_folders(tree, prefix, os.path.dirname(folder))
        os.mkdir(destination)
        shutil.copymode(os.path.join(tree, folder), destination)


def _move_into(tree: str, prefix: str) -> Iterator[str]:
    """Yields each name once it is in place. Nothing is replaced until all lies ready beside its place."""
    # A program that is started meanwhile finds its libraries.
    names = sorted(_units(tree), key=lambda name: name.startswith("bin/"))
    staged: dict[str, str] = {}
    try:
        for name in names:
            destination = os.path.join(prefix, name)
            if _is_empty_folder(os.path.join(tree, name)):
                _make_folders(tree, prefix, name)
                continue
            if os.path.isdir(destination) and not (os.path.islink(destination) or name.endswith(".runfiles")):
                raise UserError(f"cannot install {destination}: a folder has that name")
            _make_folders(tree, prefix, os.path.dirname(name))
            staged[name] = temporary_beside(destination)
            shutil.move(os.path.join(tree, name), staged[name])
        for name in list(staged):
            destination = os.path.join(prefix, name)
            if name.endswith(".runfiles") and os.path.lexists(destination):
                staged[name + "/old"] = temporary_beside(destination)
                os.rename(destination, staged[name + "/old"])
            os.replace(staged[name], destination)
            yield name
    finally:
        for path in staged.values():
            remove(path)
