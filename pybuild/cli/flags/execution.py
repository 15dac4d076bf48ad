"""The flags that say how and where actions run."""

import dataclasses
import re
from typing import Any

import click

from pybuild.cli.flag_values import (
    Assignment,
    Duration,
    Jobs,
    MountPair,
    Resource,
    Size,
    Strategies,
    keyword,
)
from pybuild.cli.flags.common import (
    Flags,
    absolute,
    group,
    repeated,
    switch,
)
from pybuild.cli.flags.repositories import credential_helpers
from pybuild.execution.host import HostOptions
from pybuild.execution.options import DEFAULT_CACHE_SIZE, ExecutionOptions
from pybuild.remote.options import RemoteOptions
from pybuild.workspace import cache_dir

_A_WEEK = 7 * 86400.0


class Uuid(click.ParamType[str]):
    name = "uuid"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if value and not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", value.lower()):
            self.fail(f"{value!r} is not a UUID, such as uuidgen prints", param, ctx)
        return str(value).lower()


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
    switch(
        "verbose_failures", default=True, help="Print a failed command in full, so that it can be pasted."
    ),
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
        "--build_event_json_file",
        metavar="FILE",
        help="Write the events of a build or its tests, by Bazel's Build Event Protocol.",
    ),
    repeated("build_metadata", "Add a pair to those events.", Assignment()),
    click.option(
        "--invocation_id", type=Uuid(), default="", help="This command's name, to them and to servers."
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
