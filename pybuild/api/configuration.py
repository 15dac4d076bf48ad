"""The options under which a target is built."""

import functools
import json
import platform
import re
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import xxhash

from pybuild.api.file import OUTPUT_ROOT
from pybuild.starlark.host import HostObject

HOST_CPU = {"x86_64": "k8"}.get(platform.machine(), platform.machine())
# The options that transitions and `config_setting` know as //command_line_option:<name>, with defaults.
NATIVE_OPTIONS: dict[str, Any] = {
    "action_env": (),
    "allow_analysis_failures": False,
    "allow_unresolved_symlinks": True,
    "check_visibility": True,
    "collect_code_coverage": False,
    "compilation_mode": "fastbuild",
    "compiler": "",
    # Those of --repo_env with which Bazel sets up the system's compiler.
    "compiler_variables": (),
    "conlyopt": (),
    "copt": (),
    "cpu": HOST_CPU,
    "cxxopt": (),
    "define": (),
    "dynamic_mode": "default",
    "enable_runfiles": "auto",
    "experimental_proto_descriptor_sets_include_source_info": False,
    "extra_toolchains": (),
    "fast_recompile": False,
    "features": (),
    "force_pic": False,
    "host_action_env": (),
    "host_compilation_mode": "opt",
    "host_conlyopt": (),
    "host_copt": (),
    "host_cpu": HOST_CPU,
    "host_cxxopt": (),
    "host_features": (),
    "host_linkopt": (),
    "host_per_file_copt": (),
    "host_platform": "@@platforms//host:host",
    "incompatible_enable_cc_toolchain_resolution": True,
    "instrument_test_targets": False,
    "instrumentation_filter": "",
    "is_exec": False,
    "linkopt": (),
    "per_file_copt": (),
    # The name of the platform's processor, or "" if it has none. No flag sets it.
    "platform_cpu": platform.machine(),
    # Whether the mappings have chosen `platforms`. No flag sets it.
    "platform_is_mapped": False,
    # The file, if there is one.
    "platform_mappings": "",
    "platforms": (),
    "protocopt": (),
    "stamp": False,
    "strict_proto_deps": "error",
    "strict_public_imports": "off",
    "strip": "sometimes",
    # The typed target as canonical JSON, or "" for none.
    "target": "",
    "toolchain_resolution_debug": "",
    # Only rules for other systems read these, but portable projects test them in a `config_setting`.
    **dict.fromkeys(("android_cpu", "apple_platform_type", "crosstool_top", "minimum_os_version"), ""),
}
_MODES = ("fastbuild", "dbg", "opt")
CHOICES = {
    "compilation_mode": _MODES,
    "host_compilation_mode": _MODES,
    "strip": ("always", "sometimes", "never"),
}
# The options that hold NAME=VALUE, each name once.
VARIABLE_LISTS = ("action_env", "define", "host_action_env")
# For tools, the option with `host_` before its name takes the place of each of these.
_HOST_VARIANTS = (
    "action_env", "compilation_mode", "conlyopt", "copt", "cpu", "cxxopt", "features", "linkopt",
    "per_file_copt",
)  # fmt: skip
_COVERAGE_OPTIONS = ("collect_code_coverage", "instrument_test_targets", "instrumentation_filter")
# Where a triple and @platforms spell a processor differently.
_CPU_NAMES = {
    "amd64": "x86_64",
    "arm64": "aarch64",
    "armv7a?": "armv7",
    "arm|thumb": "aarch32",
    "i[3-6]86": "x86_32",
    "powerpc64le": "ppc64le",
    "systemz": "s390x",
}
Options = tuple[tuple[str, Any], ...]


class Configuration(HostObject):
    """Interned, so equal configurations are one object. Build settings are keyed by their label's text."""

    starlark_type = "configuration"
    fields = ("coverage_enabled", "default_shell_env", "host_path_separator", "short_id", "test_env")
    methods = ("is_tool_configuration", "stamp_binaries")
    host_path_separator = ":"
    test_env: ClassVar[dict[str, str]] = {}
    _interned: ClassVar[dict[tuple[Options, Options], "Configuration"]] = {}

    def __init__(self, options: Options, baseline: Options) -> None:
        self.options = dict(options)
        # The command line's options. They leave the output folder's name alone; a transition's do not.
        self.baseline = baseline
        self.short_id = self._folder_name()
        self.bin_dir = f"{OUTPUT_ROOT}/{self.short_id}/bin"
        # Every typed target gets a folder inside the same bin/, so that one link shows them side by side.
        self.target_folder = _target_folder(self["target"]) if self["target"] else ""
        self.bin_dir += self.target_folder
        # The name in @platforms//cpu of the typed target's processor, where that overrules the host's.
        is_platform_named = self["platforms"] and not self["platform_is_mapped"]
        self.foreign_cpu = _foreign_cpu(self["target"]) if self["target"] and not is_platform_named else ""
        self.coverage_enabled = self["collect_code_coverage"]

    @classmethod
    def of(cls, options: Mapping[str, Any], baseline: Options | None = None) -> "Configuration":
        normal = _normalize(options)
        key = (
            normal,
            tuple(item for item in normal if item[0] != "target") if baseline is None else baseline,
        )
        if key not in cls._interned:
            cls._interned[key] = cls(*key)
        return cls._interned[key]

    def __getitem__(self, name: str) -> Any:
        return self.options.get(name, NATIVE_OPTIONS.get(name))

    def changed(self, changes: Mapping[str, Any]) -> "Configuration":
        """A value of None takes an option back to its default."""
        return Configuration.of(self.options | dict(changes), self.baseline)

    def for_tools(self) -> "Configuration":
        return self._for_tools

    @functools.cached_property
    def _for_tools(self) -> "Configuration":
        return Configuration.of(_tool_options(self.options), _normalize(_tool_options(dict(self.baseline))))

    @functools.cached_property
    def checksum(self) -> str:
        """Its id in queries and build events."""
        import hashlib

        return hashlib.sha256(ascii((sorted(self.options.items()), self.short_id)).encode()).hexdigest()

    def is_tool_configuration(self) -> bool:
        return bool(self["is_exec"])

    def stamp_binaries(self) -> bool:
        return bool(self["stamp"])

    @property
    def default_shell_env(self) -> dict[str, str]:
        return pairs(self["action_env"])

    @property
    def defines(self) -> dict[str, str]:
        return pairs(self["define"])

    @property
    def platform(self) -> str:
        return str(self["platforms"][0] if self["platforms"] else self["host_platform"])

    def _folder_name(self) -> str:
        name = re.sub(r"\W", "_", self["cpu"]) + f"-{self['compilation_mode']}" + "-exec" * self["is_exec"]
        named = ("cpu", "compilation_mode", "is_exec", "target")
        moved = sorted(
            repr(item) for item in set(self.options.items()) ^ set(self.baseline) if item[0] not in named
        )
        return f"{name}-ST-{xxhash.xxh3_64_hexdigest(repr(moved).encode())[:12]}" if moved else name


def pairs(entries: Iterable[str]) -> dict[str, str]:
    return {name: value for name, _, value in (entry.partition("=") for entry in entries)}


def assignments(entries: Iterable[str]) -> tuple[str, ...]:
    """Sorted, with the last value of each name."""
    return tuple(f"{name}={value}" for name, value in sorted(pairs(entries).items()))


def _normalize(options: Mapping[str, Any]) -> Options:
    values = {name: tuple(value) if isinstance(value, list) else value for name, value in options.items()}
    return tuple(
        sorted(item for item in values.items() if item[1] not in (None, NATIVE_OPTIONS.get(item[0])))
    )


def _tool_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Flags meant for the product do not reach the tools that build it."""
    of_platform = ("platform_cpu", "platform_is_mapped", "platforms")
    dropped = ("dynamic_mode", "stamp", "strip", "target", *of_platform, *_COVERAGE_OPTIONS)
    replaced = {name: options.get(f"host_{name}", NATIVE_OPTIONS[f"host_{name}"]) for name in _HOST_VARIANTS}
    return {**options, **dict.fromkeys(dropped), **replaced, "is_exec": True}


def _foreign_cpu(canonical: str) -> str:
    target = json.loads(canonical)
    name = target.get("mtriple", "").partition("-")[0] if target["kind"] == "llvm" else ""
    name = next((cpu for pattern, cpu in _CPU_NAMES.items() if re.fullmatch(pattern, name)), name)
    return "" if name == platform.machine() else name


def _target_folder(canonical: str) -> str:
    target = json.loads(canonical)
    chip = target.get("mcpu") or target.get("arch") or str(target.get("mtriple", "")).partition("-")[0]
    name = re.sub(r"[^\w.-]", "_", "-".join(str(part) for part in (target["kind"], chip) if part))
    return f"/target-{name}-{xxhash.xxh3_64_hexdigest(canonical.encode())[:8]}"


# What `config.none()` leads to, whatever the flags.
NO_CONFIGURATION = Configuration.of({})
