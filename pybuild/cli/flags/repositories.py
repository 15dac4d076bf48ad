"""The flags that say where files come from. Every command that loads a workspace has them."""

import os
from typing import Any

import click

from pybuild.cli.flag_values import (
    Assignment,
    Context,
    Duration,
    Helper,
    Parameter,
    keyword,
)
from pybuild.cli.flags.common import (
    Flags,
    absolute,
    comma_list,
    config_flag,
    group,
    repeated,
    switch,
    variables,
)
from pybuild.cli.flags.terminal import terminal_flags
from pybuild.network.options import HelperOptions
from pybuild.repositories.catalog import RepositoryOptions
from pybuild.workspace import cache_dir, find_workspace

DEFAULT_REGISTRY = "https://bcr.bazel.build"


class _Packages(click.ParamType[list[tuple[str, str]]]):
    """Gives the repository of each as it is written, such as "" or "@zlib", and its name."""

    name = "packages"

    def convert(self, value: Any, param: Parameter, ctx: Context) -> list[tuple[str, str]]:
        packages = []
        for text in comma_list(value):
            repository, _, package = text.partition("//") if text.startswith(("@", "//")) else ("", "", text)
            if ":" in text or (package and {"", ".", "..", "..."} & set(package.split("/"))):
                self.fail(f"{text!r} is not a package such as examples/app or @zlib//contrib", param, ctx)
            packages.append((repository, package))
        return packages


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
    repeated("deleted_packages", "Take these folders for no packages.", _Packages(), metavar="PACKAGE,..."),
    switch("ignore_dev_dependency", help="Leave out the root module's dev_dependency lines and overrides."),
    switch("repository_disable_download", help="Fail instead of downloading anything."),
    repeated("repo_env", "Give repository rules and module extensions a variable.", metavar="NAME=VALUE"),
    switch(
        "enable_bzlmod", default=True, help="With --noenable_bzlmod, read WORKSPACE and not MODULE.bazel."
    ),
    click.option("--color", type=keyword("yes", "no", "auto"), default="auto", help="Colour the output."),
    terminal_flags,
)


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
        deleted_packages=tuple(package for packages in flags["deleted_packages"] for package in packages),
        ignores_dev_dependencies=flags["ignore_dev_dependency"],
    )
