"""The flags that several commands share, and the options that they stand for."""

import dataclasses
import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

from pybuild.analysis.request import Request
from pybuild.api.coverage import read_filter
from pybuild.api.fragments import PROTO_FLAGS, PerFileOptions
from pybuild.cli.flag_values import (
    Assignment,
    Duration,
    Helper,
    Jobs,
    MountPair,
    Resource,
    Size,
    Strategies,
    keyword,
)
from pybuild.cli.instrumentation import default_filter
from pybuild.execution.host import HostOptions
from pybuild.execution.options import DEFAULT_CACHE_SIZE, ExecutionOptions
from pybuild.network.options import HelperOptions
from pybuild.remote.options import RemoteOptions
from pybuild.repositories.catalog import RepositoryOptions
from pybuild.workspace import cache_dir, find_workspace

F = TypeVar("F", bound=Callable[..., Any])
Flags = dict[str, Any]
DEFAULT_REGISTRY = "https://bcr.bazel.build"
_A_WEEK = 7 * 86400.0
_LIST_OPTIONS = (
    "copt",
    "cxxopt",
    "conlyopt",
    "linkopt",
    "host_copt",
    "host_cxxopt",
    "features",
    "extra_toolchains",
    "per_file_copt",
    "protocopt",
)
_PLAIN_OPTIONS = (
    "check_visibility",
    "compilation_mode",
    "cpu",
    "dynamic_mode",
    "experimental_proto_descriptor_sets_include_source_info",
    "fast_recompile",
    "force_pic",
    "stamp",
    "strict_proto_deps",
    "strict_public_imports",
)
_STRICTNESS = keyword("off", "warn", "error", "strict", "default")


def switch(name: str, *short: str, help: str, default: bool = False) -> Callable[[F], F]:
    return click.option(f"--{name}/--no{name}", *short, default=default, help=help)


def repeated(name: str, help: str, type: Any = str, **details: Any) -> Callable[[F], F]:
    return click.option(f"--{name}", multiple=True, type=type, help=help, **details)


def group(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


config_flag = click.option(
    "--config", metavar="NAME", expose_value=False, help="Add the flags of this set in .pybuildrc."
)
repository_flags = group(
    config_flag,
    click.option("--nodaemon", is_flag=True, expose_value=False, help="Run without the resident process."),
    click.option("--llvm", metavar="DIR", help="Use the LLVM installed here instead of the pinned one."),
    switch(
        "prebuilt_llvm_project",
        help="Take @llvm-project's labels from the LLVM in use, and compile none of it.",
    ),
    repeated(
        "override_repository", "Take a repository from a local folder.", Assignment(), metavar="NAME=DIR"
    ),
    repeated("override_module", "The same, with its MODULE.bazel.", Assignment(), metavar="NAME=DIR"),
    repeated("registry", "Where bazel_dep looks modules up.", metavar="URL"),
    repeated("distdir", "Look here for a file with a checksum before downloading it.", metavar="DIR"),
    repeated(
        "credential_helper", "A program that gives the login for downloads and remote servers.", Helper()
    ),
    click.option("--credential_helper_timeout", type=Duration(), default="10s", help="How long it may take."),
    click.option(
        "--credential_helper_cache_duration",
        type=Duration(),
        default="30m",
        help="How long its answer is kept, if it does not say.",
    ),
    switch(
        "incompatible_disallow_empty_glob",
        default=True,
        help="With --no before it, a glob may match nothing, as in Bazel 7.",
    ),
    switch("repository_disable_download", help="Fail instead of downloading anything."),
    repeated("repo_env", "Give repository rules and module extensions a variable.", metavar="NAME=VALUE"),
    switch(
        "enable_bzlmod", default=True, help="With --noenable_bzlmod, read WORKSPACE and not MODULE.bazel."
    ),
    click.option("--color", type=keyword("yes", "no", "auto"), default="auto", help="Colour the output."),
)
configuration_flags = group(
    click.option(
        "--compilation_mode",
        "-c",
        type=keyword("fastbuild", "dbg", "opt"),
        default="fastbuild",
        help="How to compile.",
    ),
    repeated("target", "Build for a typed target: a label, a tag, its string form or JSON.", metavar="SPEC"),
    repeated("define", "Set a Make variable, which select can test.", Assignment()),
    repeated("copt", "Add a flag to every compile."),
    repeated("cxxopt", "Add a flag to every C++ compile."),
    repeated("conlyopt", "Add a flag to every C compile."),
    repeated("linkopt", "Add a flag to every link."),
    repeated("per_file_copt", "Add flags to the compiles of some files.", metavar="REGEXES@FLAGS"),
    click.option(
        "--dynamic_mode",
        type=keyword("default", "fully", "off"),
        default="default",
        help="Link libraries as each linkstatic says, all dynamically, or all statically.",
    ),
    switch("force_pic", help="Ask rules for position-independent code, which the built-in ones always make."),
    switch(
        "fast_recompile",
        help="Precompile the leading includes of the C++ sources that you edit. Nothing is uploaded.",
    ),
    switch("stamp", help="Ask rules to put the workspace's status into their outputs."),
    repeated("protocopt", "Add a flag to every run of protoc."),
    *(
        click.option(f"--{name}", metavar="LABEL", help="What protobuf's rules use instead of its own.")
        for name in PROTO_FLAGS
    ),
    click.option(
        "--strict_proto_deps", type=_STRICTNESS, default="error", help="Whether an import must be in deps."
    ),
    click.option(
        "--strict_public_imports",
        type=_STRICTNESS,
        default="off",
        help="Whether a public import must be in exports.",
    ),
    switch(
        "experimental_proto_descriptor_sets_include_source_info", help="Keep comments in descriptor sets."
    ),
    repeated("host_copt", "Add a flag to the compiles of tools."),
    repeated("host_cxxopt", "Add a flag to the C++ compiles of tools."),
    repeated("features", "Turn a feature on, or off after a minus."),
    repeated(
        "action_env", "Give actions a variable; with no value, that of this shell.", metavar="NAME[=VALUE]"
    ),
    click.option("--platforms", metavar="LABEL", help="The platform to build for."),
    click.option("--cpu", help="The value that config_setting sees as 'cpu'."),
    repeated("extra_toolchains", "Prefer these toolchains to the registered ones.", metavar="PATTERN"),
    repeated("starlark_flag", "What --//package:flag=value becomes.", hidden=True),
    repeated("aspects", "Apply an aspect to the requested targets.", metavar="FILE%NAME"),
    repeated("aspects_parameters", "Set an attribute of those aspects.", Assignment()),
    repeated("output_groups", "Build these output groups; '+name' adds one to the default.", metavar="NAMES"),
    click.option(
        "--build_tag_filters",
        default="",
        metavar="TAGS",
        help="Build only targets with one of these tags; '-tag' leaves out. Tests still run.",
    ),
    switch("collect_code_coverage", help="Instrument the code, as 'pybuild coverage' does."),
    click.option(
        "--instrumentation_filter",
        metavar="REGEXES",
        help="The labels to measure; '-regex' leaves out. By default the packages of the patterns.",
    ),
    switch("instrument_test_targets", help="Measure the coverage of the tests' own sources too."),
    switch("check_visibility", default=True, help="With --nocheck_visibility, any target may use any other."),
    switch("keep_going", "-k", help="Build as much as can be built after an error."),
)
execution_flags = group(
    click.option(
        "--jobs",
        "-j",
        type=Jobs(),
        default="auto",
        help="How many commands run at once; by default one for each core.",
    ),
    repeated("local_resources", "How much there is of a resource, such as gpu=2.", Resource()),
    click.option("--disk_cache", metavar="DIR", help="The cache of results; '' for none."),
    click.option(
        "--disk_cache_max_size", type=Size(), default=DEFAULT_CACHE_SIZE, help="Its limit, 20G by default."
    ),
    click.option(
        "--spawn_strategy",
        type=Strategies(),
        default="",
        help="'local' turns the sandbox off, and a list without 'worker' turns persistent workers off.",
    ),
    click.option(
        "--workspace_status_command",
        default="",
        metavar="COMMAND",
        help="Prints lines of KEY VALUE, for rules that stamp.",
    ),
    click.option("--embed_label", default="", metavar="TEXT", help="The status's BUILD_EMBED_LABEL."),
    repeated(
        "sandbox_add_mount_pair",
        "Show commands this folder or file of the host too, at TARGET if one is given.",
        MountPair(),
    ),
    repeated(
        "sandbox_block_path", "Hide this part of the host's system folders from commands.", metavar="PATH"
    ),
    click.option(
        "--host_identity",
        default="",
        metavar="NAME",
        help="Vouch that all machines with this name have the same system folders.",
    ),
    switch("sandbox_debug", help="Keep a failed action's sandbox, and print a command that enters it."),
    switch("subcommands", "-s", help="Print each command as it starts."),
    click.option(
        "--show_result",
        type=int,
        default=1,
        help="List the outputs when there are at most this many targets.",
    ),
    click.option("--profile", metavar="FILE", help="Write a trace of the build, which Perfetto opens."),
    click.option(
        "--export_record",
        metavar="FILE",
        help="Write what each action's key is made of, for 'explain --compare'.",
    ),
    click.option(
        "--execution_log_json_file",
        metavar="FILE",
        help="Write a line of JSON for each action that was not up to date.",
    ),
    click.option(
        "--remote_cache", default="", metavar="URL", help="A grpc://, grpcs://, http:// or https:// cache."
    ),
    click.option(
        "--remote_executor",
        default="",
        metavar="URL",
        help="A grpc:// or grpcs:// cluster that runs actions.",
    ),
    click.option("--remote_instance_name", default="", help="The instance to ask the server for."),
    repeated("remote_header", "Send a header with every request.", Assignment()),
    repeated("remote_cache_header", "Send a header to the cache only.", Assignment()),
    repeated("remote_exec_header", "Send a header to the executor only.", Assignment()),
    click.option(
        "--remote_proxy", default="", metavar="URL", help="Connect through unix:PATH or an HTTP proxy."
    ),
    click.option(
        "--tls_certificate", default="", metavar="FILE", help="The certificate that signs the server's."
    ),
    click.option("--tls_client_certificate", default="", metavar="FILE", help="This client's certificate."),
    click.option("--tls_client_key", default="", metavar="FILE", help="This client's key."),
    click.option(
        "--remote_timeout", type=Duration(), default="60s", help="How long a server may stay silent."
    ),
    click.option(
        "--remote_retries",
        type=click.IntRange(min=0),
        default=5,
        help="How often a passing error is retried.",
    ),
    switch("remote_accept_cached", default=True, help="Reuse the results that the remote cache has."),
    switch("remote_cache_compression", default=True, help="Use zstd where the server offers it."),
    switch("remote_upload_local_results", default=True, help="Share the results of commands that ran here."),
    click.option(
        "--remote_download_outputs",
        type=keyword("minimal", "toplevel", "all"),
        default="toplevel",
        help="Which outputs to download.",
    ),
    *(
        click.option(f"--remote_download_{mode}", "remote_download_outputs", flag_value=mode, hidden=True)
        for mode in ("minimal", "toplevel", "all")
    ),
    switch("remote_local_fallback", help="Run here what the cluster cannot."),
    repeated("remote_default_exec_properties", "A platform property of every remote action.", Assignment()),
)
watch_flag = click.option("--watch", is_flag=True, help="Run again whenever a file that matters is saved.")
run_under_flag = click.option(
    "--run_under", default="", metavar="COMMAND", help="Start it with this, such as gdb; or with a target."
)
build_flags = group(configuration_flags, execution_flags, repository_flags)


def absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path)) if path else ""


def comma_list(*texts: str) -> tuple[str, ...]:
    return tuple(item for text in texts for item in text.split(",") if item)


def variables(entries: tuple[str, ...]) -> dict[str, str]:
    """From NAME=VALUE; NAME alone for the value that it has in this shell; and =NAME to take it back."""
    found: dict[str, str] = {}
    for name, equals, value in (entry.partition("=") for entry in entries):
        if not name:
            found.pop(value, None)
        elif equals or name in os.environ:
            found[name] = value if equals else os.environ[name]
    return found


def credential_helpers(flags: Flags) -> HelperOptions:
    workspace = find_workspace(os.getcwd()) or os.getcwd()
    return HelperOptions(
        tuple((scope, path.replace("%workspace%", workspace)) for scope, path in flags["credential_helper"]),
        workspace,
        flags["credential_helper_timeout"],
        flags["credential_helper_cache_duration"],
    )


def repository_options(flags: Flags) -> RepositoryOptions:
    overrides = variables((*flags["override_module"], *flags["override_repository"]))
    return RepositoryOptions(
        cache_dir(),
        system_llvm=absolute(flags["llvm"] or "") or None,
        overrides=tuple((name, absolute(path)) for name, path in overrides.items() if path),
        registries=flags["registry"] or (DEFAULT_REGISTRY,),
        bzlmod=flags["enable_bzlmod"],
        environment=tuple(variables(flags["repo_env"]).items()),
        may_download=not flags["repository_disable_download"],
        distdirs=tuple(map(absolute, flags["distdir"])),
        refetch=flags.get("refetch", ""),
        credential_helpers=credential_helpers(flags),
        overridden_modules=tuple(name for name, path in variables(flags["override_module"]).items() if path),
        prebuilt_llvm_project=flags["prebuilt_llvm_project"],
        allows_empty_globs=not flags["incompatible_disallow_empty_glob"],
    )


def request(flags: Flags, patterns: tuple[str, ...], folder: str) -> Request:
    options = {name: flags[name] for name in (*_LIST_OPTIONS, *_PLAIN_OPTIONS)}
    for text in flags["per_file_copt"]:
        # A mistake is shown even if nothing is compiled.
        PerFileOptions(text)
    settings = [f"{label}={flags[name]}" for name, label in PROTO_FLAGS.items() if flags[name]]
    settings += flags["starlark_flag"]
    options["extra_toolchains"] = comma_list(*flags["extra_toolchains"])
    options["platforms"] = comma_list(flags["platforms"] or "")
    for name in ("define", "action_env"):
        options[name] = tuple(f"{key}={value}" for key, value in sorted(variables(flags[name]).items()))
    if flags["collect_code_coverage"]:
        given = flags["instrumentation_filter"]
        options["instrumentation_filter"] = default_filter(patterns, folder) if given is None else given
        read_filter(options["instrumentation_filter"])
        options |= {name: flags[name] for name in ("collect_code_coverage", "instrument_test_targets")}
    return Request(
        patterns=tuple(pattern.lstrip(" ") for pattern in patterns),
        folder=folder,
        options=tuple(options.items()),
        flags=tuple((name, value) for name, _, value in (text.partition("=") for text in settings)),
        typed_targets=flags["target"],
        aspects=comma_list(*flags["aspects"]),
        aspect_parameters=tuple(variables(flags["aspects_parameters"]).items()),
        output_groups=comma_list(*flags["output_groups"]),
        build_tag_filters=comma_list(flags["build_tag_filters"]),
        keep_going=flags["keep_going"],
    )


def disk_cache(flags: Flags) -> str:
    return f"{cache_dir()}/results" if flags["disk_cache"] is None else absolute(flags["disk_cache"])


def require_downloads(flags: Flags) -> None:
    """For a command that uses the requested outputs on this machine."""
    if flags["remote_download_outputs"] == "minimal":
        flags["remote_download_outputs"] = "toplevel"


def execution_options(flags: Flags) -> ExecutionOptions:
    flags = flags | {"credential_helpers": credential_helpers(flags)}
    remote = {field.name: flags[field.name] for field in dataclasses.fields(RemoteOptions)}
    remote |= {name: absolute(value) for name, value in remote.items() if name.startswith("tls_")}
    # Zero stands for no limit.
    remote["remote_timeout"] = remote["remote_timeout"] or _A_WEEK
    return ExecutionOptions(
        jobs=flags["jobs"],
        keep_going=flags["keep_going"],
        disk_cache=disk_cache(flags),
        disk_cache_max_size=flags["disk_cache_max_size"],
        sandbox=flags["spawn_strategy"].sandbox,
        sandbox_debug=flags["sandbox_debug"],
        workers=flags["spawn_strategy"].workers,
        resources=tuple(dict(flags["local_resources"]).items()),
        dry_run=flags.get("dry_run", False),
        check_determinism=flags.get("check_determinism", False),
        fast_recompile=flags["fast_recompile"],
        workspace_status_command=flags["workspace_status_command"],
        embed_label=flags["embed_label"],
        host=HostOptions(
            flags["host_identity"],
            tuple(
                (source, target) for target, source in sorted(dict(flags["sandbox_add_mount_pair"]).items())
            ),
            tuple(filter(None, (*map(absolute, flags["sandbox_block_path"]), disk_cache(flags)))),
        ),
        remote=RemoteOptions(**remote),
    )
