"""What a `release` holds, as a shell, CMake, pkg-config and clang see it."""

import os
import shutil
import tarfile
import textwrap

import pytest

LOAD = 'load("@pybuild//rules:defs.bzl", "llvm_link", "opencl_bc_lib", "opencl_headers", "release")\n'
PROJECT = {
    "BUILD": LOAD + """
opencl_bc_lib(name = "math", srcs = ["f.cl"], copts = ["-cl-no-stdinc"], precompile_header = False)
release(
    name = "release",
    package = "Demo",
    version = "$(VERSION)",
    programs = ["//app"],
    libraries = ["//core", "//core:shared", "//core:plugin", "//core:inline"],
    bitcode = [":math"],
    bitcode_dir = "amdgcn/bitcode",
    files = {"LICENSE": "share/doc/COPYING", "//app:pages": "share/doc/"},
    extension = "tar",
)
release(name = "small", files = {"LICENSE": ".", "//app:made": "etc/"}, bitcode = [":math"])
""",
    "f.cl": "float f(float x) { return x; }\n",
    "LICENSE": "text\n",
    "util/BUILD": """
        cc_library(name = "util", srcs = ["util.c", "private.h"], hdrs = ["util.h", "unused.h"],
                   linkopts = ["-lm", "-pthread", "-u", "two", "-u", "main"] +
                              ["-Xlinker", "-z", "-Xlinker", "now", "-Wl,-z", "-Wl,relro"] +
                              ["-Xlinker", "--defsym=p=1", "-Xlinker", "--undefined=a,b"],
                   visibility = ["//visibility:public"])
    """,
    "util/util.h": """
        #pragma once
        struct once { int n; };
        extern "C" int two(void);
    """,
    "util/util.c": "int two(void) { return 2; }\n",
    "util/private.h": "",
    "util/unused.h": "",
    "core/BUILD": r"""
        package(default_visibility = ["//visibility:public"])
        cc_library(
            name = "core",
            srcs = ["core.cc", "include/demo/detail.h"],
            hdrs = ["include/demo/core.h"],
            includes = ["include"],
            defines = ["GREETING='\"a;b c\"'"],
            deps = ["//util"],
        )
        cc_shared_library(name = "shared", deps = [":core"], shared_lib_name = "libdemo.so.1")
        cc_library(name = "plugin", srcs = ["plugin.c"], alwayslink = True)
        cc_library(name = "inline", hdrs = ["inline.h"], include_prefix = "demo", strip_include_prefix = ".")
    """,
    "core/include/demo/core.h": '#include "detail.h"\n#include "util/util.h"\nint answer();\n',
    "core/include/demo/detail.h": "#define DETAIL 1\n",
    "core/inline.h": "#define INLINE 7\n",
    # This calls a function that the system's older libstdc++ lacks.
    "core/core.cc": """
        #include "demo/core.h"
        extern "C" void __cxa_call_terminate(void *);
        int answer() {
          try { throw 40; } catch (int n) { if (!n) __cxa_call_terminate(0); return n + two(); }
        }
    """,
    "core/plugin.c": """
        int puts(const char *);
        __attribute__((constructor)) static void hi(void) { puts("plugin"); }
    """,
    "app/BUILD": """
        package(default_visibility = ["//visibility:public"])
        cc_binary(name = "app", srcs = ["app.cc"], deps = ["//core"], dynamic_deps = ["//core:shared"])
        filegroup(name = "pages", srcs = glob(["doc/**"]))
        genrule(name = "made", outs = ["made.conf"], cmd = "echo x > $@")
    """,
    "app/app.cc": r"""
        #include <stdio.h>
        #include "demo/core.h"
        int main() { printf("%d %s\n", answer(), GREETING); }
    """,
    "app/doc/a.md": "",
    "app/doc/more/b.md": "",
}  # fmt: skip
VERSION = "--define=VERSION=1.4.0"


@pytest.fixture
def unpacked(workspace, elsewhere):
    workspace.share_cache().write(PROJECT).build("//:release", VERSION)
    with tarfile.open(workspace.output("Demo-1.4.0.tar")) as archive:
        archive.extractall(elsewhere.world, filter="tar")
    (elsewhere.world / "main.cc").write_text(PROJECT["app/app.cc"])
    return (elsewhere.world / "Demo-1.4.0").rename(elsewhere.world / "a prefix")


def test_the_archive_and_the_installed_tree_are_one(workspace, unpacked, elsewhere, tmp_path, files_in):
    assert elsewhere(unpacked / "bin/app") == "42 a;b c\n"
    licenses = [name for name in files_in(unpacked) if name.startswith("share/licenses/Demo-runtime/")]
    assert [name.split("/")[3].partition("-")[0] for name in licenses] == ["libgcc"] * 2 + ["libstdcxx"] * 2
    assert [name for name in files_in(unpacked) if name not in licenses] == [
        "amdgcn/bitcode/math.bc",
        "bin/app",
        *(f"include/{name}.h" for name in ("demo/core", "demo/detail", "demo/inline", "util/util")),
        *("lib/Demo-runtime/link/libDemo-stdc++.so", "lib/Demo-runtime/link/libDemo-util.a"),
        *("lib/Demo-runtime/llvm/libgcc_s.so.1", "lib/Demo-runtime/llvm/libstdc++.so.6"),
        "lib/Demo-runtime/static/util/libutil.a",
        *("lib/cmake/Demo/DemoConfig.cmake", "lib/cmake/Demo/DemoConfigVersion.cmake"),
        *("lib/libcore.a", "lib/libdemo.so", "lib/libdemo.so.1", "lib/libplugin.a"),
        *(f"lib/pkgconfig/Demo{name}.pc" for name in ("-core", "-inline", "-plugin", "-shared", "")),
        *("share/doc/COPYING", "share/doc/a.md", "share/doc/more/b.md"),
    ]
    workspace.pybuild("install", "//:release", VERSION, "--prefix", tmp_path / "installed")
    workspace.build("//:release", VERSION, "--output_groups=tree")
    for tree in (tmp_path / "installed", workspace.output("release.tree")):
        assert files_in(tree) == files_in(unpacked)
        assert all((tree / n).read_bytes() == (unpacked / n).read_bytes() for n in files_in(tree))
    modes = [(tmp_path / "installed" / name).stat().st_mode for name in files_in(unpacked)]
    assert modes == [(unpacked / name).stat().st_mode for name in files_in(unpacked)]
    assert workspace.build("//:release", VERSION).ran == []


def test_the_archive_has_the_same_bytes_from_any_checkout(make_workspace):
    archives = []
    for name, strategy, umask in [("one", "sandboxed", 0o022), ("another one", "local", 0o077)]:
        before = os.umask(umask)
        try:
            workspace = make_workspace(name, home=f"{name}-home").write(PROJECT)
            os.utime(workspace.root / "LICENSE", (umask, umask))
            flags = [VERSION, "-c", "opt", "--copt=-g", f"--spawn_strategy={strategy}"]
            assert "//:small" in workspace.build("//:small", "//:release", *flags).ran
        finally:
            os.umask(before)
        names = ("small.tar.gz", "Demo-1.4.0.tar", "Demo-1.4.0.debug.tar")
        archives.append([workspace.output(each).read_bytes() for each in names])
    assert archives[0] == archives[1]
    with tarfile.open(workspace.output("small.tar.gz")) as archive:
        assert archive.getmember("small/etc/made.conf").mode == 0o644
        assert "small/lib/math.amdgcn.bc" in archive.getnames()


def test_cmake_links_the_libraries_and_finds_the_bitcode(unpacked, elsewhere):
    (elsewhere.world / "CMakeLists.txt").write_text(
        textwrap.dedent("""
            cmake_minimum_required(VERSION 3.20)
            project(consumer CXX)
            foreach(version 1.5 2 0.9 1...<1.4)
              find_package(Demo ${version} QUIET)
              if(Demo_FOUND)
                message(FATAL_ERROR "1.4.0 is not ${version}")
              endif()
            endforeach()
            find_package(Demo 1.2 REQUIRED)
            find_package(Demo 1.4.0 EXACT REQUIRED)
            add_executable(static main.cc)
            target_link_libraries(static Demo::core Demo::plugin Demo::inline)
            target_compile_options(static PRIVATE -include demo/inline.h)
            add_executable(shared main.cc)
            target_link_libraries(shared Demo::shared)
            file(GENERATE OUTPUT found
                 CONTENT "$<TARGET_FILE:Demo::math>|$<TARGET_FILE:Demo::app>|${Demo_BITCODE_TARGETS}")
        """)
    )
    elsewhere(
        "cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={unpacked}", "-DCMAKE_CXX_COMPILER=g++"
    )
    elsewhere("cmake", "--build", "build")
    assert elsewhere("build/static") == "plugin\n42 a;b c\n"
    assert elsewhere("build/shared") == "42 a;b c\n"
    found = (elsewhere.world / "build/found").read_text()
    assert found == f"{unpacked}/amdgcn/bitcode/math.bc|{unpacked}/bin/app|Demo::math"


def test_pkg_config_links_them_too(unpacked, elsewhere):
    unpacked = unpacked.rename(elsewhere.world / "prefix")
    search = {"PKG_CONFIG_PATH": unpacked / "lib/pkgconfig"}
    for name, first in {"Demo": "plugin\n", "Demo-core": "", "Demo-shared": ""}.items():
        script = f'eval "g++ main.cc $(pkg-config --cflags --libs "{name} >= 1.4")" && ./a.out'
        assert elsewhere("sh", "-c", script, **search) == first + "42 a;b c\n"
    folder = elsewhere("pkg-config", "--variable=bitcodedir", "Demo", **search).strip()
    assert os.listdir(folder) == ["math.bc"]

    (elsewhere.world / "CMakeLists.txt").write_text(
        textwrap.dedent("""
            cmake_minimum_required(VERSION 3.20)
            project(consumer CXX)
            find_package(PkgConfig REQUIRED)
            foreach(part core plugin shared)
              pkg_check_modules(${part} REQUIRED IMPORTED_TARGET Demo-${part})
              # CMake would split the macro GREETING at its semicolon.
              set_property(TARGET PkgConfig::${part} PROPERTY INTERFACE_COMPILE_OPTIONS "")
            endforeach()
            add_executable(static plain.cc)
            target_link_libraries(static PkgConfig::core PkgConfig::plugin)
            add_executable(shared plain.cc)
            target_link_libraries(shared PkgConfig::shared)
        """)
    )
    (elsewhere.world / "plain.cc").write_text('#include "demo/core.h"\nint main() { return answer() != 42; }')
    elsewhere("cmake", "-G", "Ninja", "-B", "build", "-DCMAKE_CXX_COMPILER=g++", **search)
    elsewhere("cmake", "--build", "build")
    assert [elsewhere(f"build/{name}") for name in ("static", "shared")] == ["plugin\n", ""]


def test_a_compiler_on_mlir_runs_from_its_archive(mlir_template, elsewhere, files_in):
    # An archive with libLLVM is not worth its room in the shared cache.
    build = 'release(name = "calc", programs = ["//tools:calc-opt"], extension = "tar", tags = ["no-cache"])'
    mlir_template.write({"dist/BUILD": LOAD + build}).build("//dist:calc")
    with tarfile.open(mlir_template.output("dist/calc.tar")) as archive:
        archive.extractall(elsewhere.world, filter="tar")
    shutil.copy(mlir_template.root / "test/lower.mlir", elsewhere.world)
    lowered = elsewhere("calc/bin/calc-opt", "lower.mlir", "--calc-to-arith", "--canonicalize")
    assert "arith.constant 49" in lowered
    names = [os.path.basename(name) for name in files_in(elsewhere.world / "calc/lib")]
    assert os.listdir(elsewhere.world / "calc/bin") == ["calc-opt"]
    assert len(names) == len(set(names))
    assert not any("clang" in name for name in names)
    shutil.rmtree(elsewhere.world)
    mlir_template.pybuild("clean")


SWITCHES = ["correctly_rounded_sqrt", "daz_opt", "finite_only", "unsafe_math", "wavefrontsize64"]
# clang wants all of these to be there.
ROCM_OTHERS = [
    *(f"oclc_{name}_{state}" for name in SWITCHES for state in ("on", "off")),
    *("hip", "ockl", "oclc_abi_version_600"),
]


def test_clang_takes_device_libraries_in_rocms_layout(workspace, elsewhere):
    sources = {
        "oclc_isa_version_90a": "constant int __oclc_ISA_version = 90210;\n",
        "ocml": "extern constant int __oclc_ISA_version;\nint ocml(void) { return __oclc_ISA_version; }\n",
        "opencl": "int ocml(void);\nint builtin(void) { return ocml() + 1; }\n",
    }
    workspace.write({f"{name}.cl": text for name, text in sources.items()}).write({
        "BUILD": LOAD + f"""
NAMES = {list(sources)}
[opencl_bc_lib(name = n, srcs = [n + ".cl"], copts = ["-cl-no-stdinc"]) for n in NAMES]
OTHERS = {[f"{name}.bc" for name in ROCM_OTHERS]}
llvm_link(name = "empty", srcs = ["empty.ll"])
genrule(name = "others", srcs = [":empty"], outs = OTHERS, cmd = "for out in $(OUTS); do cp $< $$out; done")
opencl_headers(name = "all_libraries", deps = NAMES)
release(name = "AMDDeviceLibs", bitcode = [":all_libraries", ":others"], bitcode_dir = "amdgcn/bitcode",
        cmake_namespace = "")
genrule(
    name = "kernel",
    srcs = ["k.cl", ":tree"],
    outs = ["k.ll"],
    tools = ["@llvm//:clang"],
    cmd = "$(location @llvm//:clang) --target=amdgcn-amd-amdhsa -mcpu=gfx90a -S -emit-llvm -cl-no-stdinc " +
          "--rocm-device-lib-path=$(location :tree)/amdgcn/bitcode $(location k.cl) -o $@",
)
filegroup(name = "tree", srcs = [":AMDDeviceLibs"], output_group = "tree")
""",
        "empty.ll": "",
        "k.cl": "int builtin(void);\nkernel void k(global int *out) { *out = builtin(); }\n",
    }).share_cache().build("//:kernel")  # fmt: skip
    assert "store i32 90211" in workspace.read("k.ll")
    assert "add_library(ocml STATIC IMPORTED)" in workspace.read(
        "AMDDeviceLibs.tree/lib/cmake/AMDDeviceLibs/AMDDeviceLibsConfig.cmake"
    )


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ("", "the release is empty"),
        ('files = {"a": "../a"}', "files: '../a' is outside the release"),
        ('files = {":both": "share"}', "has 2 files, so its place must be a folder"),
        ('files = {"a": "x", "b": "x"}', "both a and b would be installed as x"),
        ('files = {"a": "x", "b": "x/y"}', "x/y would be installed inside x"),
        ('programs = [":both"]', "//:both is not a program"),
        ('bitcode = [":both"]', "//:both has no .bc file"),
        ('libraries = [":both"]', "//:both has neither code nor headers"),
        ('files = {"a": "a"}, version = "1/2"', "version: '1/2' must be made of"),
    ],
)
def test_mistakes_are_named(workspace, attributes, message):
    build = f'{LOAD}filegroup(name = "both", srcs = ["a", "b"])\nrelease(name = "r", {attributes})'
    assert message in workspace.write({"BUILD": build, "a": "1", "b": "2"}).fails("//:r")
