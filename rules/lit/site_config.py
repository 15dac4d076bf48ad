"""What CMake would write into lit.site.cfg.py: where the programs are, and what this LLVM has."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import lit.formats
import lit.llvm
from build_tree import Tree
from lit.TestingConfig import TestingConfig

_REQUIRES_SHELL = re.compile(rb"REQUIRES:.*(?<![\w-])shell(?![\w-])")
_MACRO = re.compile(r"^#define (LLVM_\w+) ?(.*)$", re.MULTILINE)
# Features as LLVM's own suite names them, by the macro of llvm-config.h that tells.
_FEATURES = {
    "LLVM_DEFAULT_TARGET_TRIPLE": "default_triple",
    "LLVM_ENABLE_PLUGINS": "plugins",
    "LLVM_ENABLE_THREADS": "thread_support",
    "LLVM_ENABLE_ZLIB": "zlib",
    "LLVM_ENABLE_ZSTD": "zstd",
}


class ShellOnRequest(lit.formats.ShTest):
    """lit's own shell, which is the same on every machine; bash for a test that requires `shell`."""

    def execute(self, test: Any, lit_config: Any) -> Any:
        self.execute_external = bool(_REQUIRES_SHELL.search(Path(test.getSourcePath()).read_bytes()))
        return super().execute(test, lit_config)


def site_config(lit_config: Any, plan: dict[str, Any], tree: Tree) -> TestingConfig:
    config = TestingConfig.fromdefaults(lit_config)
    config.name = "pybuild"
    config.test_format = ShellOnRequest()
    # The test runner has already chosen what the test may see.
    config.environment.update(os.environ, PATH=f"{tree.build}/bin{os.pathsep}{os.environ['PATH']}")
    config.available_features.update(plan["features"])
    config.target_triple = config.host_triple = config.llvm_host_triple = plan["triple"]
    _describe_tree(config, tree)
    _describe_llvm(config, lit_config, tree)
    for name, value in plan["config_values"].items():
        setattr(config, name, _with_folders(value, tree))

    # lit takes both sides for regular expressions. The longest goes first, lest %tool eat %tool_flags.
    for name in sorted(plan["substitutions"], key=len, reverse=True):
        config.substitutions.append(_literal(name, plan["substitutions"][name]))
    lit.llvm.initialize(lit_config, config)
    return config


def add_last_substitutions(config: TestingConfig, tree: Tree) -> None:
    """These come after the project's own, which may use them or take their place."""
    replacements = {
        "%llvmshlibdir": f"{tree.build}/lib",
        "%pluginext": ".so",
        "%shlibext": ".so",
        **_folders(tree),
    }
    config.substitutions += [_literal(name, text) for name, text in replacements.items()]


def _literal(name: str, text: str) -> tuple[str, str]:
    return re.escape(name), text.replace("\\", "\\\\")


def _folders(tree: Tree) -> dict[str, str]:
    return {"%{workspace}": str(tree.workspace), "%{build}": str(tree.build)}


def _with_folders(value: Any, tree: Tree) -> Any:
    if isinstance(value, list):
        return [_with_folders(each, tree) for each in value]
    if isinstance(value, str):
        for name, folder in _folders(tree).items():
            value = value.replace(name, folder)
    return value


def _describe_tree(config: TestingConfig, tree: Tree) -> None:
    for project in ("llvm", "mlir", "clang"):
        for suffix, folder in (
            ("obj_root", ""),
            ("obj_dir", ""),
            ("tools_dir", "/bin"),
            ("lib_dir", "/lib"),
            ("libs_dir", "/lib"),
        ):
            setattr(config, f"{project}_{suffix}", f"{tree.build}{folder}")
    config.llvm_shlib_dir = f"{tree.build}/lib"
    config.llvm_shlib_ext = config.llvm_plugin_ext = ".so"
    config.llvm_exe_ext = config.lit_tools_dir = config.llvm_use_sanitizer = ""
    config.host_cc, config.host_cxx = f"{tree.build}/bin/clang", f"{tree.build}/bin/clang++"
    config.host_os, config.host_arch = os.uname().sysname, os.uname().machine
    config.python_executable = sys.executable


def _describe_llvm(config: TestingConfig, lit_config: Any, tree: Tree) -> None:
    features = config.available_features
    features.update(["shell", "can-execute", "llvm-64-bits"])
    features.update(f"{side}-byteorder-{sys.byteorder}-endian" for side in ("host", "target"))

    program = tree.llvm / "bin/llvm-config"
    if program.exists():
        command = [program, "--version", "--targets-built", "--assertion-mode"]
        version, targets, assertions = subprocess.check_output(command, text=True).splitlines()
        config.llvm_version, config.targets_to_build = version, targets
        config.targets, config.enable_assertions = frozenset(targets.split()), assertions == "ON"
        features.update(f"{target.lower()}-registered-target" for target in config.targets)
        features.add("asserts" if config.enable_assertions else "noasserts")
        features.update(f"host-supports-{gpu.lower()}" for gpu in config.targets & {"AMDGPU", "NVPTX"})
    else:
        lit_config.warning("this LLVM has no llvm-config, so its targets are not known")

    header = tree.llvm / "include/llvm/Config/llvm-config.h"
    macros = dict(_MACRO.findall(header.read_text(encoding="utf-8"))) if header.exists() else {}
    features.update(name for macro, name in _FEATURES.items() if macros.get(macro) not in (None, "0", '""'))
    if "default_triple" in features:
        features.add("object-emission")
    config.native_target = macros.get("LLVM_NATIVE_ARCH", "")
    # This macro is there only if LLVM can generate code for this machine.
    if "LLVM_NATIVE_TARGET" in macros:
        features.update(["host-supports-jit", f"{config.native_target.lower()}-native-target"])
    config.have_zlib, config.have_zstd = "zlib" in features, "zstd" in features
    config.enable_threads, config.has_plugins = "thread_support" in features, "plugins" in features
