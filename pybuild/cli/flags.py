"""The flags that several commands share, and the options that they stand for."""

import dataclasses
import os
import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from pybuild.analysis.request import Request
from pybuild.execution.options import DEFAULT_CACHE_SIZE, ExecutionOptions
from pybuild.loading.repositories import RepositoryOptions
from pybuild.remote.options import RemoteOptions
from pybuild.workspace import cache_dir

F = TypeVar("F", bound=Callable[..., Any])
Flags = dict[str, Any]
DEFAULT_REGISTRY = "https://bcr.bazel.build"
_LIST_OPTIONS = (
    "copt",
    "cxxopt",
    "conlyopt",
    "linkopt",
    "host_copt",
    "host_cxxopt",
    "features",
    "extra_toolchains",
)


class Size(click.ParamType[int]):
    name = "size"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        match = re.fullmatch(r"(\d+(?:\.\d+)?)([KMGT]?)", str(value).upper())
        if not match:
            self.fail(f"{value!r} is not a size such as 500M or 20G", param, ctx)
        return int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " "))


class Assignment(click.ParamType[str]):
    name = "name=value"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if not re.match(r"[^=]+=", value):
            # The value may be a credential, so it is not repeated.
            self.fail("it must be NAME=VALUE", param, ctx)
        return str(value)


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
    repeated(
        "override_repository", "Take a repository from a local folder.", Assignment(), metavar="NAME=DIR"
    ),
    repeated("registry", "Where bazel_dep looks modules up.", metavar="URL"),
    click.option(
        "--color", type=click.Choice(["yes", "no", "auto"]), default="auto", help="Colour the output."
    ),
)
configuration_flags = group(
    click.option(
        "--compilation_mode",
        "-c",
        type=click.Choice(["fastbuild", "dbg", "opt"]),
        default="fastbuild",
        help="How to compile.",
    ),
    repeated("target", "Build for a typed target: a label, a tag, its string form or JSON.", metavar="SPEC"),
    repeated("define", "Set a Make variable, which select can test.", Assignment()),
    repeated("copt", "Add a flag to every compile."),
    repeated("cxxopt", "Add a flag to every C++ compile."),
    repeated("conlyopt", "Add a flag to every C compile."),
    repeated("linkopt", "Add a flag to every link."),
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
        help="Build only targets with one of these tags; '-tag' leaves out.",
    ),
    switch("check_visibility", default=True, help="With --nocheck_visibility, any target may use any other."),
    switch("keep_going", "-k", help="Build as much as can be built after an error."),
)
execution_flags = group(
    click.option(
        "--jobs",
        "-j",
        type=click.IntRange(min=0),
        default=0,
        help="How many commands run at once; by default one for each core.",
    ),
    repeated("local_resources", "How much there is of a resource, such as gpu=2.", Assignment()),
    click.option("--disk_cache", metavar="DIR", help="The cache of results; '' for none."),
    click.option(
        "--disk_cache_max_size", type=Size(), default=DEFAULT_CACHE_SIZE, help="Its limit, 20G by default."
    ),
    click.option(
        "--spawn_strategy",
        type=click.Choice(["sandboxed", "local"]),
        default="sandboxed",
        help="'local' turns the sandbox off.",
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
    click.option(
        "--tls_certificate", default="", metavar="FILE", help="The certificate that signs the server's."
    ),
    click.option("--tls_client_certificate", default="", metavar="FILE", help="This client's certificate."),
    click.option("--tls_client_key", default="", metavar="FILE", help="This client's key."),
    click.option(
        "--remote_timeout", default="60", metavar="SECONDS", help="How long a server may stay silent."
    ),
    click.option(
        "--remote_retries",
        type=click.IntRange(min=0),
        default=5,
        help="How often a passing error is retried.",
    ),
    switch("remote_upload_local_results", default=True, help="Share the results of commands that ran here."),
    click.option(
        "--remote_download_outputs",
        type=click.Choice(["minimal", "toplevel", "all"]),
        default="toplevel",
        help="Which outputs to download.",
    ),
    switch("remote_local_fallback", help="Run here what the cluster cannot."),
    repeated("remote_default_exec_properties", "A platform property of every remote action.", Assignment()),
)
watch_flag = click.option("--watch", is_flag=True, help="Run again whenever a file that matters is saved.")
build_flags = group(configuration_flags, execution_flags, repository_flags)


def absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path)) if path else ""


def comma_list(*texts: str) -> tuple[str, ...]:
    return tuple(item for text in texts for item in text.split(",") if item)


def variables(entries: tuple[str, ...]) -> dict[str, str]:
    """From NAME=VALUE, or NAME alone for the value that it has in this shell."""
    pairs = [entry.partition("=") for entry in entries]
    return {
        name: value if equals else os.environ[name]
        for name, equals, value in pairs
        if equals or name in os.environ
    }


def repository_options(flags: Flags) -> RepositoryOptions:
    overrides = {name: absolute(path) for name, path in variables(flags["override_repository"]).items()}
    return RepositoryOptions(
        cache_dir(),
        absolute(flags["llvm"] or "") or None,
        tuple(overrides.items()),
        flags["registry"] or (DEFAULT_REGISTRY,),
    )


def request(flags: Flags, patterns: tuple[str, ...], folder: str) -> Request:
    options = {name: flags[name] for name in (*_LIST_OPTIONS, "check_visibility", "compilation_mode", "cpu")}
    options["extra_toolchains"] = comma_list(*flags["extra_toolchains"])
    options["platforms"] = comma_list(flags["platforms"] or "")
    for name in ("define", "action_env"):
        options[name] = tuple(f"{key}={value}" for key, value in sorted(variables(flags[name]).items()))
    return Request(
        patterns=tuple(pattern.lstrip(" ") for pattern in patterns),
        folder=folder,
        options=tuple(options.items()),
        flags=tuple(
            (name, value) for name, _, value in (text.partition("=") for text in flags["starlark_flag"])
        ),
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
    remote = {field.name: flags[field.name] for field in dataclasses.fields(RemoteOptions)}
    remote |= {name: absolute(value) for name, value in remote.items() if name.startswith("tls_")}
    remote["remote_timeout"] = _number("remote_timeout", remote["remote_timeout"].removesuffix("s"))
    resources = variables(flags["local_resources"])
    return ExecutionOptions(
        jobs=flags["jobs"],
        keep_going=flags["keep_going"],
        disk_cache=disk_cache(flags),
        disk_cache_max_size=flags["disk_cache_max_size"],
        sandbox=flags["spawn_strategy"] == "sandboxed",
        sandbox_debug=flags["sandbox_debug"],
        resources=tuple((name, _number("local_resources", amount)) for name, amount in resources.items()),
        dry_run=flags.get("dry_run", False),
        check_determinism=flags.get("check_determinism", False),
        outputs_only="build" in flags
        and flags["spawn_strategy"] == "sandboxed"
        and not any(flags[name] for name in ("dry_run", "check_determinism", "export_record", "watch")),
        remote=RemoteOptions(**remote),
    )


def _number(flag: str, text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise click.BadParameter(f"{text!r} is not a number", param_hint=f"--{flag}")
    return float(text)
