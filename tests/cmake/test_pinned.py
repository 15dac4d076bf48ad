"""With the pinned toolchain, and beside pybuild's own rules."""

from cmake.outcomes import statuses, steps

PINNED = 'toolchain = "pinned"'


def test_a_project_on_llvm_needs_nothing_of_the_host(project):
    lists = """
        find_package(MLIR REQUIRED CONFIG)
        find_package(Clang REQUIRED CONFIG)
        list(APPEND CMAKE_MODULE_PATH ${LLVM_CMAKE_DIR})
        include(AddLLVM)
        add_executable(version version.cpp)
        target_include_directories(version PRIVATE ${LLVM_INCLUDE_DIRS})
        target_link_libraries(version LLVMDemangle)
        file(WRITE ${B}/test/lit.site.cfg.py "import lit.formats
        config.name, config.suffixes, config.test_format = 'p', ['.test'], lit.formats.ShTest()
        config.test_source_root, config.test_exec_root = '${S}/test', '${B}/test'
        config.environment['PATH'] = '${B}:${LLVM_TOOLS_BINARY_DIR}'")
        add_lit_testsuite(check-p "Checking" ${B}/test DEPENDS version)
        add_lit_testsuite(check-p-part "Checking" ${B}/test/part DEPENDS version)
        file(MAKE_DIRECTORY ${B}/test/part)
    """
    files = {
        "version.cpp": """
            #include <cstdio>
            #include "llvm/Demangle/Demangle.h"
            int main() { std::puts(llvm::demangle("_Z1fi").c_str()); }
        """,
        "test/part/good.test": "RUN: version | FileCheck %s\nCHECK: f(int)",
        "test/bad.test": "RUN: not version",
        "test/off.test": "REQUIRES: nothing\nRUN: not version",
    }
    workspace = project(lists, files, "C CXX", PINNED)
    result = workspace.test("//...", "--test_summary=detailed", code=3)
    assert statuses(result) == {
        "check-p": "FAILED",
        "p.part.good.test": "PASSED",
        "p.p.bad.test": "FAILED",
        "p.p.off.test": "SKIPPED",
    }
    assert workspace.pybuild("run", "//:version").out == "f(int)\n"
    workspace.test("//:check-p-part")
    assert workspace.test("//:check-p-part", "--host_identity=another").actions == []


def test_modules_are_compiled_in_their_order(project):
    lists = """
        set(CMAKE_CXX_STANDARD 20)
        add_library(numbers)
        target_sources(numbers PUBLIC FILE_SET CXX_MODULES FILES a_sum.cppm b_one.cppm)
        add_executable(tool tool.cpp other.cpp)
        target_link_libraries(tool numbers)
    """
    files = {
        "a_sum.cppm": "export module sum;\nimport one;\nexport constexpr int sum = one + one;",
        "b_one.cppm": "export module one;\nexport constexpr int one = 1;",
        "tool.cpp": "import sum;\nint main() { return sum; }",
        "other.cpp": "int other;",
    }
    workspace = project(lists, files, "CXX", PINNED)
    workspace.pybuild("run", "//:tool", code=2)
    edited = workspace.write({"b_one.cppm": files["b_one.cppm"].replace("1", "2")}).pybuild(
        "run", "//:tool", code=4
    )
    assert "other.cpp.o" not in steps(edited)


def test_libraries_and_programs_serve_other_rules(workspace):
    module = """
        cmake_project = use_repo_rule("@pybuild//rules:cmake.bzl", "cmake_project")
        cmake_project(name = "lib", path = "third_party/lib", options = {"VALUE": "4"})
    """
    lists = """
        cmake_minimum_required(VERSION 3.24)
        project(lib C)
        configure_file(config.h.in include/config.h)
        add_library(hidden SHARED hidden.c)
        add_library(shared SHARED shared.c)
        set_target_properties(shared PROPERTIES VERSION 2.1 SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY deep/er)
        target_link_libraries(shared PRIVATE hidden)
        add_library(headers INTERFACE)
        target_include_directories(headers INTERFACE include ${CMAKE_BINARY_DIR}/include)
        target_compile_definitions(headers INTERFACE [[WORD="a b"]])
        add_library(objects OBJECT object.c)
        add_library(static STATIC static.c)
        add_library(registers STATIC registers.c)
        target_link_libraries(static PUBLIC shared headers m $<LINK_LIBRARY:WHOLE_ARCHIVE,registers>)
        target_compile_options(headers INTERFACE "SHELL:-include ${CMAKE_SOURCE_DIR}/forced/f.h")
        add_executable(generator generator.c)
        target_link_libraries(generator shared)
    """
    sources = {
        "CMakeLists.txt": lists,
        "config.h.in": "#define VALUE @VALUE@\n",
        "include/lib.h": '#include "config.h"\nint from_static(void);\n',
        "hidden.c": "int hidden(void) { return 1; }",
        "shared.c": "int hidden(void);\nint shared(void) { return hidden() + 1; }",
        "static.c": "int shared(void);\nint from_static(void) { return shared() + 1; }",
        "object.c": "int object = 6;",
        "registers.c": "extern int object;\n__attribute__((constructor)) static void f(void) { object++; }",
        "forced/f.h": '#include "../private/object.txt"',
        "private/object.txt": "extern int object;",
        "generator.c": '#include <stdio.h>\nint shared(void);\nint main(void) { printf("%d", shared()); }',
    }
    workspace.write({f"third_party/lib/{name}": text for name, text in sources.items()}).write({
        "MODULE.bazel": module,
        "BUILD": """
            genrule(name = "g", outs = ["g.h"], cmd = "$(location @lib//:generator) >$@",
                    tools = ["@lib//:generator"])
            cc_binary(name = "use", srcs = ["use.c", "g.h"], deps = ["@lib//:static", "@lib//:objects"])
        """,
        "use.c": """
            #include <stdio.h>
            #include <lib.h>
            int main(void) {
              printf("%d %d %d %s %d", from_static(), VALUE, object, WORD,
            #include "g.h"
              );
            }
        """,
    })  # fmt: skip
    assert workspace.pybuild("run", "//:use").out == "3 4 7 a b 2"
    workspace.write({"third_party/lib/config.h.in": "#define VALUE 5\n"})
    assert workspace.pybuild("run", "//:use").out == "3 5 7 a b 2"


def test_installed_packages_are_libraries(workspace):
    module = """
        conda_repository = use_repo_rule("@pybuild//rules:packages.bzl", "conda_repository")
        conda_repository(name = "conda", packages = ["fmt"])
        cmake_package = use_repo_rule("@pybuild//rules:cmake.bzl", "cmake_package")
        cmake_package(name = "zlib", package = "ZLIB")
        cmake_package(name = "fmt", package = "fmt", toolchain = "pinned", packages = "@conda")
        cmake_package(name = "absent", package = "Absent")
    """
    workspace.write({
        "MODULE.bazel": module,
        "BUILD": 'cc_binary(name = "use", srcs = ["use.cc"], deps = ["@zlib//:ZLIB", "@fmt"])',
        "use.cc": """
            #include <fmt/core.h>
            #include <zlib.h>
            int main() { fmt::print("{}", adler32(1, (const Bytef *)"a", 1)); }
        """,
    })  # fmt: skip
    workspace.pybuild("lock")
    assert workspace.pybuild("run", "//:use").out == "6422626"
    assert "AbsentConfig.cmake" in workspace.fails("@absent//...")
