"""Runs the implementation of a rule or an aspect, and makes a target of what it returns."""

import functools
import shlex
from typing import Any

from pybuild.api.action import RunfilesAction, SymlinkAction, WriteAction
from pybuild.api.context import Context
from pybuild.api.coverage import gathered
from pybuild.api.depset import EMPTY, depset
from pybuild.api.file import MAIN_RUNFILES, File, Shape
from pybuild.api.providers import (
    AnalysisTestResultInfo,
    AnyProvider,
    DefaultInfo,
    Info,
    InstrumentedFilesInfo,
    OutputGroupInfo,
    Provider,
)
from pybuild.api.rule import Definition, Rule
from pybuild.api.runfiles import NO_RUNFILES, FilesToRun, Runfiles
from pybuild.api.subrule import running_context
from pybuild.api.target import Target
from pybuild.errors import UserError
from pybuild.repositories.modules.graph import ModuleGraph
from pybuild.starlark.host import type_name
from pybuild.starlark.interpreter import Interpreter
from pybuild.starlark.values import STRUCT


def run_implementation(
    interpreter: Interpreter, definition: Definition, *arguments: Any
) -> tuple[dict[AnyProvider, Any], Any]:
    """The providers that it returns, and what must live as long as they do. The last argument is `ctx`."""
    assert definition.implementation
    token = running_context.set(arguments[-1])
    try:
        returned, alive = interpreter.call_holding(definition.implementation, *arguments)
    finally:
        running_context.reset(token)
        arguments[-1].close()
    providers: dict[AnyProvider, Any] = {}
    for value in returned:
        provider, instance = value if type(value) is tuple else (getattr(value, "provider", None), value)
        if not isinstance(provider, Provider) and not isinstance(instance, Info):
            what = value if isinstance(value, str) else "struct" if provider is STRUCT else type_name(value)
            raise UserError(f"the implementation of {definition.name} must return providers, not a {what}")
        assert provider
        if providers.setdefault(provider, instance) is not instance:
            raise UserError(f"the implementation of {definition.name} returns {provider.name} twice")
    for promised in definition.provides:
        # Every target has a DefaultInfo.
        if promised not in providers and promised is not DefaultInfo:
            raise UserError(
                f"{definition.name} says that it provides {promised.name}, but does not return it"
            )
    return providers, alive


def finish_rule(target: Target, rule: Rule, ctx: Context, modules: ModuleGraph) -> None:
    """Fills in what DefaultInfo decides."""
    default = target.info(DefaultInfo)
    target.providers = {key: value for key, value in target.providers.items() if key is not DefaultInfo}
    if rule.kind.analysis_test:
        default = {"executable": _analysis_test_script(target, ctx)}
    ctx.actions.finish()
    executable: File | None = default.get("executable") or ctx.default_executable
    if rule.kind.executable and executable is None:
        raise UserError(f"{rule.kind.name} is executable, so it must return DefaultInfo(executable = ...)")
    target.outputs = ctx.predeclared
    target.actions = ctx.actions.registered
    target.files = default.get("files")  # type: ignore[assignment]
    if target.files is None:
        target.files = depset(
            list(dict.fromkeys([*ctx.predeclared.values(), *([executable] if executable else [])]))
        )
    target.default_runfiles = default.get("default_runfiles") or NO_RUNFILES
    target.data_runfiles = default.get("data_runfiles") or NO_RUNFILES
    if executable and executable.owner is rule.label and isinstance(executable.action, SymlinkAction):
        executable.action.is_program = True
    if executable and rule.kind.executable:
        own = Runfiles(depset([executable]))
        target.default_runfiles = own.merge(target.default_runfiles)
        target.data_runfiles = own.merge(target.data_runfiles)
    if executable and not target.default_runfiles.is_empty():
        place = executable
        if executable.owner is not rule.label or executable.is_source:
            bin_dir = ctx.configuration.bin_dir
            place = File(
                bin_dir, f"{bin_dir}/{rule.label.folder}/{rule.label.name}".replace("//", "/"), rule.label
            )
        tree = functools.partial(runfiles_tree, place, target.default_runfiles, modules)
        target.files_to_run = FilesToRun(executable, tree)
    elif executable:
        target.files_to_run = FilesToRun(executable)
    elif len(target.files.children) == 1 and isinstance(only := target.files.children[0], File):
        target.files_to_run = FilesToRun(only)
    if rule.kind.executable and target.values["args"]:
        expansion = ctx.expansion(short_paths=True)
        expanded = [expansion.variables(argument, ctx.var) for argument in target.values["args"]]
        target.arguments = tuple(word for text in expanded for word in ctx.tokenize(text))
    target.validations = _validations(target, rule)
    if ctx.configuration.coverage_enabled and InstrumentedFilesInfo not in target.providers:
        needed = [dependency for entries in target.dependencies.values() for _, dependency, _ in entries]
        target.providers[InstrumentedFilesInfo] = gathered(needed, [], [])


def _validations(target: Target, rule: Rule) -> Any:
    own = target.info(OutputGroupInfo).get("_validation", EMPTY)
    inherited = [
        dependency.validations
        for name, entries in target.dependencies.items()
        for _, dependency, _ in entries
        if dependency.validations and name[0] != "_" and rule.kind.attributes[name].cfg != "exec"
    ]
    return depset(transitive=[own, *inherited]) if inherited else own


def runfiles_tree(program: File, runfiles: Runfiles, modules: ModuleGraph) -> File:
    tree = File(program.root_path, program.path + ".runfiles", program.owner, Shape.RUNFILES)
    present = {""}
    if any(modules.mapping("").values()):
        present.update(file.owner.repo_name for file in runfiles.files.to_list())
    RunfilesAction(
        owner=program.owner,
        mnemonic="SymlinkTree",
        output_files=(tree,),
        required=runfiles.all_files(),
        runfiles=runfiles,
        repo_mapping=_repo_mapping(present, modules),
        other_names={
            other: name
            for name in sorted(present)
            for other in modules.bazel_names(name)
            if other not in present
        },
    )
    return tree


def _repo_mapping(present: set[str], modules: ModuleGraph) -> bytes:
    """Lines of `viewer,name,folder`, for each name of a repository here that is not also its folder's."""
    lines = [
        f"{viewer},{name},{canonical or MAIN_RUNFILES}\n"
        for viewer in present
        for name, canonical in modules.mapping(viewer).items()
        if canonical in present and name != canonical
    ]
    return "".join(sorted(lines)).encode()


def _analysis_test_script(target: Target, ctx: Context) -> File:
    result = target.info(AnalysisTestResultInfo)
    if not result:
        raise UserError("an analysis test must return AnalysisTestResultInfo")
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    text = f"#!/bin/sh\nprintf '%s\\n' {shlex.quote(result['message'])}\nexit {int(not result['success'])}\n"
    ctx.actions.register(WriteAction, [script], mnemonic="FileWrite", text=text, executable=True)
    return script
