"""The flags that say what to build, and for what."""

import os

import click

from pybuild.analysis.request import Request
from pybuild.api.configuration import CHOICES, VARIABLE_LISTS
from pybuild.api.coverage import read_filter
from pybuild.api.fragments import PROTO_FLAGS, PerFileOptions
from pybuild.cli.flag_values import (
    Assignment,
    keyword,
)
from pybuild.cli.flags.common import Flags, comma_list, group, repeated, switch, variables
from pybuild.cli.instrumentation import default_filter

_LIST_OPTIONS = (
    "copt",
    "cxxopt",
    "conlyopt",
    "linkopt",
    "host_conlyopt",
    "host_copt",
    "host_cxxopt",
    "host_features",
    "host_linkopt",
    "host_per_file_copt",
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
    "host_compilation_mode",
    "platform_mappings",
    "stamp",
    "strip",
    "toolchain_resolution_debug",
    "strict_proto_deps",
    "strict_public_imports",
)
_COMPILER_VARIABLES = ("BAZEL_CONLYOPTS", "BAZEL_COPTS", "BAZEL_CXXOPTS", "BAZEL_LINKLIBS", "BAZEL_LINKOPTS")
_STRICTNESS = keyword("off", "warn", "error", "strict", "default")
configuration_flags = group(
    click.option(
        "--compilation_mode",
        "-c",
        type=keyword(*CHOICES["compilation_mode"]),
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
    click.option(
        "--strip",
        type=keyword(*CHOICES["strip"]),
        default="sometimes",
        help="When a link leaves debug information out; sometimes is under -c fastbuild.",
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
    repeated("host_conlyopt", "Add a flag to the C compiles of tools."),
    repeated("host_linkopt", "Add a flag to the links of tools."),
    repeated(
        "host_per_file_copt", "Add flags to the compiles of some files of tools.", metavar="REGEXES@FLAGS"
    ),
    repeated("host_features", "Turn a feature on for tools, or off after a minus."),
    repeated("host_action_env", "Give a variable to the actions that build tools.", metavar="NAME[=VALUE]"),
    click.option(
        "--host_compilation_mode",
        type=keyword(*CHOICES["host_compilation_mode"]),
        default="opt",
        help="How to compile tools.",
    ),
    click.option("--host_platform", metavar="LABEL", help="The platform that stands for this machine."),
    repeated("features", "Turn a feature on, or off after a minus."),
    repeated(
        "action_env",
        "Give actions and tests a variable; with no value, that of this shell.",
        metavar="NAME[=VALUE]",
    ),
    click.option("--platforms", metavar="LABEL", help="The platform to build for."),
    click.option(
        "--platform_mappings",
        metavar="FILE",
        help="Maps platforms to flags and back; by default platform_mappings.",
    ),
    click.option(
        "--toolchain_resolution_debug",
        metavar="REGEXES",
        help="Say how toolchains are chosen, for the types or the targets that match.",
    ),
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


def _compiler_variables(given: dict[str, str]) -> tuple[str, ...]:
    """The shell's own may not reach a build, so they are only named, as `shell`."""
    found = [f"{name}={given[name]}" for name in ("CC", *_COMPILER_VARIABLES) if given.get(name)]
    in_shell = [name for name in _COMPILER_VARIABLES if name not in given and os.environ.get(name)]
    return (*found, f"shell={' '.join(in_shell)}") if in_shell else tuple(found)


def request(flags: Flags, patterns: tuple[str, ...], folder: str) -> Request:
    options = {name: flags[name] for name in (*_LIST_OPTIONS, *_PLAIN_OPTIONS)}
    for text in (*flags["per_file_copt"], *flags["host_per_file_copt"]):
        # A mistake is shown even if nothing is compiled.
        PerFileOptions(text)
    settings = [f"{label}={flags[name]}" for name, label in PROTO_FLAGS.items() if flags[name]]
    settings += flags["starlark_flag"]
    options["extra_toolchains"] = comma_list(*flags["extra_toolchains"])
    options["platforms"] = comma_list(flags["platforms"] or "")
    if flags["host_platform"]:
        options["host_platform"] = flags["host_platform"]
    if flags["toolchain_resolution_debug"]:
        read_filter(flags["toolchain_resolution_debug"], "--toolchain_resolution_debug")
    for name in VARIABLE_LISTS:
        options[name] = tuple(f"{key}={value}" for key, value in sorted(variables(flags[name]).items()))
    options["compiler_variables"] = _compiler_variables(variables(flags["repo_env"]))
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
