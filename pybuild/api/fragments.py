"""`ctx.fragments`: the options of a configuration, by the language that they concern."""

import functools
import re

from pybuild.api.configuration import Configuration, pairs
from pybuild.api.coverage import compile_filter, passes_filter, split_at_commas
from pybuild.api.file import File
from pybuild.api.label import Label, LabelParser
from pybuild.errors import ExitCode, UserError
from pybuild.starlark.host import Builtin, Namespace
from pybuild.starlark.values import CopyingNamespace, FrozenNamespace

# Each of these fields has a `label_flag`, which a flag of the field's name sets.
PROTO_FLAGS = {
    name: Label("bazel_tools", "tools/proto", name)
    for name in (
        "proto_compiler",
        "proto_toolchain_for_cc",
        "proto_toolchain_for_java",
        "proto_toolchain_for_java_lite",
    )
}
# These are unset unless a flag that pybuild lacks sets them.
_UNSET_FIELDS = {
    "coverage": ("output_generator",),
    "cpp": ("custom_malloc",),
    "java": ("java_toolchain_bytecode_optimizer", "launcher", "local_java_optimization_configuration"),
}


def configuration_field(fragment: str, name: str) -> Label | None:
    if fragment == "proto" and name in PROTO_FLAGS:
        return PROTO_FLAGS[name]
    if name not in _UNSET_FIELDS.get(fragment, ()):
        raise UserError(f"pybuild does not support configuration_field({fragment!r}, {name!r})")
    return None


class PerFileOptions:
    """One --per_file_copt: `[+-]regex,...@option,...`. A backslash keeps a comma from separating."""

    def __init__(self, text: str) -> None:
        self._filter, at, options = text.partition("@")
        self.options = split_at_commas(options)
        try:
            compile_filter(self._filter)
            problem = None if at else "it must be REGEXES@OPTIONS"
        except re.error as error:
            problem = error.msg
        if problem:
            raise UserError(f"--per_file_copt={text}: {problem}", exit_code=ExitCode.BAD_COMMAND_LINE)

    def applies_to(self, name: str) -> bool:
        return passes_filter(self._filter, name)


@functools.cache
def fragments_of(configuration: Configuration, with_target: bool) -> Namespace:
    platforms = {
        "platform": LabelParser("", "").parse(configuration.platform),
        "host_platform": LabelParser("", "").parse(configuration["host_platform"]),
    }
    fragments = {
        "cpp": _cpp(configuration),
        "platform": Namespace("platform", **platforms),
        "proto": _proto(configuration),
    }
    # A rule must ask for the typed target, so that one which does not can be shared between targets.
    if with_target:
        fragments["target"] = Namespace("target", json=configuration["target"])
    return Namespace("ctx.fragments", **fragments)


def _cpp(configuration: Configuration) -> Namespace:
    per_file = [PerFileOptions(text) for text in configuration["per_file_copt"]]

    def per_file_copts(label: Label, source: File) -> list[str]:
        matching = [each for each in per_file if each.applies_to(str(label)) or each.applies_to(source.path)]
        return [option for each in matching for option in each.options]

    return CopyingNamespace(
        "cpp",
        **{f"{name}s": list(configuration[name]) for name in ("copt", "conlyopt", "cxxopt", "linkopt")},
        compiler_variables=pairs(configuration["compiler_variables"]),
        strip=configuration["strip"],
        fast_recompile=configuration["fast_recompile"],
        has_per_file_copts=bool(per_file),
        per_file_copts=Builtin("per_file_copts", per_file_copts),
        dynamic_mode=Builtin("dynamic_mode", lambda: configuration["dynamic_mode"].upper()),
        force_pic=Builtin("force_pic", lambda: configuration["force_pic"]),
        minimum_os_version=Builtin("minimum_os_version", lambda: configuration["minimum_os_version"] or None),
    )


def _proto(configuration: Configuration) -> Namespace:
    return FrozenNamespace(
        "proto",
        cc_proto_library_header_suffixes=[".pb.h"],
        cc_proto_library_source_suffixes=[".pb.cc"],
        experimental_protoc_opts=list(configuration["protocopt"]),
    )
