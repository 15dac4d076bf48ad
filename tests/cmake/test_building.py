"""Each edge is an action that runs again exactly when it must."""

import functools
import json
import os
import subprocess
import tarfile
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

from cmake.outcomes import steps
from harness import rewrite_in_disguise

LIBRARY = """
    add_library(answer SHARED src/answer.c)
    set_target_properties(answer PROPERTIES VERSION 1.2 SOVERSION 1)
    target_include_directories(answer PRIVATE first PUBLIC second)
    add_executable(tool src/tool.c)
    target_link_libraries(tool answer)
    add_executable(spare EXCLUDE_FROM_ALL src/spare.c)
"""
SOURCES = {
    "README": "read me",
    "first/other.h": "/* */",
    "second/value.h": "#define VALUE 1\n",
    "src/answer.c": '#include "value.h"\nint answer(void) { return VALUE; }\n',
    "src/tool.c": '#include <stdio.h>\nint answer(void);\nint main(void) { printf("%d", answer()); }\n',
    "src/spare.c": "int main(void) {}",
}
SCRIPT = """
    add_custom_command(OUTPUT out.txt COMMAND sh ${S}/make.sh ${S} > out.txt)
    add_custom_target(made ALL DEPENDS out.txt)
"""


def made(workspace, **options):
    result = workspace.build("//:made", **options)
    return workspace.read("made/build/out.txt"), [step for step in steps(result) if step != "configure"]


def test_only_what_read_an_edit_runs_again(project, sandbox):
    workspace = project(LIBRARY, SOURCES, "C")

    def after(files):
        result = workspace.write(files).build(env=sandbox)
        return steps(result), workspace.pybuild("run", "//:tool", env=sandbox).out

    assert after({}) == (
        ["answer.c.o", "configure", "libanswer.so.1", "libanswer.so.1.2", "tool", "tool.c.o"],
        "1",
    )
    assert after({"README": "again", "first/other.h": "broken"}) == ([], "1")
    assert after({"src/new.c": "", "docs/first/notes.txt": ""}) == (["configure"], "1")
    assert after({"src/.answer.c.swp": "", "b/CMakeCache.txt": "", "b/value.h": ""}) == ([], "1")
    assert after({"second/value.h": "#define VALUE 2\n"})[1] == "2"
    workspace.restart()
    ran, printed = after({"first/value.h": "#define VALUE 3\n"})
    assert "answer.c.o" in ran and "tool.c.o" not in ran and printed == "3"
    assert "first/value.h" in workspace.pybuild("explain").out
    (workspace.root / "first/value.h").unlink()
    assert after({}) == ([], "2")
    assert steps(workspace.build("//:spare", env=sandbox)) == ["spare", "spare.c.o"]


def test_a_second_clone_runs_nothing_whatever_its_flags(project, sandbox):
    project(LIBRARY, SOURCES, "C").build(env=sandbox)
    clone = project(LIBRARY, SOURCES, "C", name="a-clone-elsewhere")
    assert clone.build(env=sandbox).actions == []
    assert clone.pybuild("run", "//:tool", env=sandbox).out == "1"
    optimized = clone.build("//...", "-c", "opt", env=sandbox)
    assert optimized.actions == [] and "do not reach what CMake builds" in optimized.err


def test_a_stored_analysis_follows_the_project(project):
    workspace = project(SCRIPT, {"make.sh": "echo one"})
    assert made(workspace) == ("one\n", ["out.txt"])
    workspace.restart()
    assert workspace.build("//:made").log == workspace.build("//:made").log == []
    assert made(workspace.write({"make.sh": "echo two"})) == ("two\n", ["out.txt"])
    lists = workspace.root / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("sh ${S}/make.sh", "echo three; true"))
    assert made(workspace)[1] == ["out.txt"]
    workspace.restart()
    lists.write_text(lists.read_text() + "add_custom_target(later)\n")
    assert "//:later" in workspace.pybuild("query", "//...").out


def test_a_command_follows_what_it_never_declared(project, sandbox):
    script = 'cd "$1"; cat data/one.txt linked; ls parts; if [ -e optional.txt ]; then echo optional; fi'
    workspace = project(
        SCRIPT, {"make.sh": script, "data/one.txt": "1\n", "data/two.txt": "2\n", "parts/a": "a"}
    )
    (workspace.root / "linked").symlink_to("data/one.txt")
    assert made(workspace, env=sandbox) == ("1\n1\na\n", ["out.txt"])
    assert (
        made(workspace.write({"data/two.txt": "3\n", "parts/a": "x", "data/new": ""}), env=sandbox)[1] == []
    )
    assert made(workspace.write({"parts/b": ""}), env=sandbox)[0] == "1\n1\na\nb\n"
    assert made(workspace.write({"optional.txt": ""}), env=sandbox)[0] == "1\n1\na\nb\noptional\n"
    (workspace.root / "linked").unlink()
    (workspace.root / "linked").symlink_to(workspace.root / "data/two.txt")
    assert made(workspace, env=sandbox)[0].startswith("1\n3\n")
    workspace.restart()
    rewrite_in_disguise(workspace.root / "data/one.txt", b"4\n")
    assert made(workspace, env=sandbox)[0].startswith("4\n3\n")


def test_a_source_that_nothing_had_read_is_not_taken_from_an_old_copy(project):
    workspace = project(SCRIPT, {"make.sh": "echo none", "late.txt": "old\n"})
    made(workspace)
    assert made(workspace.write({"late.txt": "new\n", "make.sh": 'cat "$1/late.txt"'}))[0] == "new\n"


def test_what_commands_write_is_kept_and_the_sources_stay(project, sandbox):
    lists = """
        file(RENAME ${S}/moved.txt ${S}/moved.txt.old)
        file(APPEND ${S}/edited.txt "by configure\\n")
        file(MAKE_DIRECTORY ${B}/empty)
        add_custom_command(OUTPUT first VERBATIM COMMAND sh -c "echo side > side.txt; \\
            ln -s $PWD/side.txt link; echo by first >> ${S}/edited.txt; rm ${S}/gone.txt; \\
            mkdir -p first/inner; chmod +x ${S}/runs.sh")
        add_custom_command(OUTPUT out.txt DEPENDS first COMMAND ${S}/runs.sh ${S}/make.sh ${S} > out.txt)
        add_custom_command(OUTPUT apart.txt COMMAND cat ${S}/edited.txt ${S}/gone.txt > apart.txt)
        add_custom_target(made ALL DEPENDS out.txt apart.txt)
    """
    files = {"moved.txt": "", "edited.txt": "own\n", "gone.txt": "here\n", "runs.sh": 'sh "$@"'}
    script = 'cat link "$1/edited.txt"; ls -d empty first/inner; cd "$1"; ls *.txt*'
    workspace = project(lists, files | {"make.sh": script})
    before = {path: (path.read_bytes(), path.stat().st_mode) for path in workspace.root.iterdir()}
    expected = (
        "side\nown\nby configure\nby first\nempty\nfirst/inner\nCMakeLists.txt\nedited.txt\nmoved.txt.old\n"
    )
    assert made(workspace, env=sandbox)[0] == expected
    assert workspace.read("made/build/apart.txt") == "own\nby configure\nhere\n"
    assert before == {path: (path.read_bytes(), path.stat().st_mode) for path in before}
    workspace.pybuild("clean")
    again = made(workspace.write({"make.sh": script + " # from the cache's layers"}), env=sandbox)
    assert again == (expected, ["out.txt"])


def test_what_ninja_always_runs_always_runs(project):
    workspace = project("""
        add_custom_target(stamp COMMAND echo same > version.txt BYPRODUCTS version.txt)
        add_custom_command(OUTPUT out.txt DEPENDS stamp version.txt COMMAND cp version.txt out.txt)
        add_custom_command(OUTPUT never COMMAND true)
        add_custom_target(made ALL DEPENDS out.txt never)
    """)
    assert made(workspace) == ("same\n", ["never", "out.txt", "stamp"])
    assert made(workspace) == ("same\n", ["never", "stamp"])


def test_a_glob_finds_a_new_file(project):
    lists = "file(GLOB found RELATIVE ${S}/parts parts/*)\nfile(WRITE ${S}/make.sh \"echo '${found}'\")\n"
    workspace = project(lists + SCRIPT, {"parts/a": ""})
    assert made(workspace)[0] == "a\n"
    assert made(workspace.write({"parts/b": ""}))[0] == "a;b\n"


def test_a_command_may_open_more_files_than_the_kernel_queues(project):
    script = 'cd "$1"; for i in $(seq 20000); do : <a; : <b; done; cat last'
    workspace = project(SCRIPT, {"make.sh": script, "a": "", "b": "", "last": "1"})
    assert made(workspace)[0] == "1"
    assert made(workspace.write({"last": "2"}))[0] == "2"


def test_an_external_project_and_a_response_file(project):
    lists = """
        set(CMAKE_NINJA_FORCE_RESPONSE_FILE ON)
        include(ExternalProject)
        ExternalProject_Add(inner SOURCE_DIR ${S}/inner BINARY_DIR ${B}/inner INSTALL_COMMAND ""
            BUILD_BYPRODUCTS ${B}/inner/libinner.a)
        add_executable(tool "a b $c.c")
        add_dependencies(tool inner)
        target_link_libraries(tool ${B}/inner/libinner.a)
    """
    files = {
        "inner/CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(i C)\nadd_library(inner i.c)",
        "inner/i.c": "int inner = 5;",
        "a b $c.c": "extern int inner;\nint main(void) { return inner; }",
    }
    workspace = project(lists, files, "C")
    workspace.pybuild("run", "//:tool", code=5)
    workspace.write({"inner/i.c": "int inner = 6;"}).pybuild("run", "//:tool", code=6)


def test_errors_name_files_as_an_editor_opens_them(project, sandbox):
    lists = 'file(WRITE ${B}/made.h "#warning made\\n")\ninclude_directories(${B})\nadd_library(l a.c)'
    workspace = project(lists, {"a.c": '#include "made.h"\nint a = b;\n'}, "C")
    message = workspace.fails(env=sandbox)
    assert f"\n{workspace.root}/a.c:2:9: error" in message
    generated = next(line for line in message.splitlines() if "#warning made" in line).partition(":")[0]
    with open(generated) as file:
        assert file.read() == "#warning made\n"
    workspace.write({"a.c": "int a;"}).build(env=sandbox)


def test_a_failed_configure_shows_cmakes_error_and_is_watched(project):
    workspace = project(
        "add_subdirectory(inner)", {"inner/CMakeLists.txt": '\nmessage(FATAL_ERROR "no way")'}
    )
    message = workspace.fails()
    assert f"CMake Error at {workspace.root}/inner/CMakeLists.txt:1 (message):\n  no way" in message
    with workspace.surroundings():
        assert not workspace._session.refresh()
        workspace.write({"inner/CMakeLists.txt": "add_custom_target(fine)"})
        assert workspace._session.refresh()
    workspace.build("//:fine")


def test_a_download_says_what_to_do(project):
    lists = """
        include(FetchContent)
        FetchContent_Declare(part URL http://parts.invalid/part.tar)
        FetchContent_MakeAvailable(part)
    """
    files = {"vendored/CMakeLists.txt": "add_custom_target(part)"}
    assert "FETCHCONTENT_SOURCE_DIR_<NAME>" in project(lists, files).fails()
    option = 'options = {"FETCHCONTENT_SOURCE_DIR_PART": "${sourceDir}/vendored"}'
    project(lists, files, attributes=option).build("//:part")


def test_a_download_works_only_with_the_network(project, sandbox, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("add_custom_target(part)")
    with tarfile.open(tmp_path / "part.tar", "w") as archive:
        archive.add(tmp_path / "CMakeLists.txt", "part/CMakeLists.txt")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        lists = f"""
            include(FetchContent)
            FetchContent_Declare(part URL http://127.0.0.1:{server.server_port}/part.tar)
            FetchContent_MakeAvailable(part)
        """
        try:
            assert "`network = True`" in project(lists).fails(env=sandbox)
            project(lists, attributes="network = True").build("//:part", env=sandbox)
        finally:
            server.shutdown()


def test_git_describes_each_commit(project, sandbox):
    lists = """
        execute_process(COMMAND git describe --tags --abbrev=0 WORKING_DIRECTORY ${S} OUTPUT_VARIABLE tag)
        file(WRITE ${B}/tag.txt "${tag}")
    """
    workspace = project(lists + SCRIPT, {"make.sh": 'cat tag.txt; git -C "$1" log -1 --format=%s'})

    def git(*words):
        subprocess.run(
            ["git", "-c", "user.name=a", "-c", "user.email=a@b", *words], cwd=workspace.root, check=True
        )

    for words in ("init", "-q"), ("commit", "--allow-empty", "-qm", "first"), ("tag", "v1"), ("gc", "-q"):
        git(*words)
    assert made(workspace, env=sandbox)[0] == "v1\nfirst\n"
    git("status")
    assert workspace.build("//:made", env=sandbox).actions == []
    git("commit", "--allow-empty", "-qm", "second")
    assert made(workspace, env=sandbox)[0] == "v1\nsecond\n"
    git("tag", "v2")
    assert made(workspace, env=sandbox)[0] == "v2\nsecond\n"


def test_a_path_that_the_sandbox_hides_is_not_passed_over(project, tmp_path):
    (tmp_path / "sdk/lib/cmake/Sdk").mkdir(parents=True)
    (tmp_path / "sdk/lib/cmake/Sdk/SdkConfig.cmake").write_text("add_custom_target(found)")
    workspace, env = project("find_package(Sdk)"), {"CMAKE_PREFIX_PATH": f"{tmp_path}/sdk"}
    flag = f"--sandbox_add_mount_pair={tmp_path}/sdk"
    assert flag in workspace.fails(env=env)
    workspace.write({".pybuildrc": f"build {flag}"}).build("//:found", env=env)
    assert "//:found" in workspace.pybuild("query", "//...", env=env).out


def test_install_gives_cmakes_tree(project, tmp_path):
    lists = """
        install(TARGETS answer tool)
        install(DIRECTORY second DESTINATION include)
        install(DIRECTORY DESTINATION var/empty DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
        install(FILES README DESTINATION ${CMAKE_INSTALL_PREFIX}/doc PERMISSIONS OWNER_READ)
        install(FILES README DESTINATION /etc)
        install(CODE [[file(WRITE $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/where "${CMAKE_INSTALL_PREFIX}")]])
    """
    workspace, prefix = project(LIBRARY + lists, SOURCES, "C"), tmp_path / "prefix"
    result = workspace.pybuild("install", "//...", f"--prefix={prefix}")
    assert "/etc/README outside the prefix" in result.err
    found = {str(p.relative_to(prefix)): p for p in prefix.rglob("*") if not p.is_dir() or not os.listdir(p)}
    assert {
        name: os.readlink(p) if p.is_symlink() else p.stat().st_mode & 0o777 for name, p in found.items()
    } == {
        "bin/tool": 0o755,
        "doc/README": 0o400,
        "include/second/value.h": 0o644,
        "lib/libanswer.so": "libanswer.so.1",
        "lib/libanswer.so.1": "libanswer.so.1.2",
        "lib/libanswer.so.1.2": 0o644,
        "var/empty": 0o700,
        "where": 0o644,
    }
    assert (prefix / "where").read_text() == str(prefix)
    assert "name //:default" in workspace.pybuild("install", "//:tool", f"--prefix={prefix}", code=1).err


def test_the_compile_commands_work_on_this_machine(project):
    lists = """
        add_custom_command(OUTPUT made.h COMMAND echo "int made;" > made.h VERBATIM)
        add_library(l a.c made.h)
        target_include_directories(l PRIVATE ${B})
    """
    workspace = project(lists, {"a.c": '#include "made.h"\nint *a = &made;\n'}, "C")
    workspace.pybuild("compdb")
    (entry,) = json.loads((workspace.root / "compile_commands.json").read_text())
    assert entry["file"] == f"{workspace.root}/a.c"
    subprocess.run(entry["arguments"], cwd=entry["directory"], check=True)


def test_init_takes_options_and_a_preset(workspace):
    (workspace.root / "MODULE.bazel").unlink()
    assert "no CMakeLists.txt" in workspace.pybuild("init", "--from=cmake", code=2).err
    preset = {
        "name": "dev",
        "generator": "Unix Makefiles",
        "binaryDir": "out",
        "cacheVariables": {"CMAKE_PROJECT_TOP_LEVEL_INCLUDES": "${sourceDir}/a.cmake"},
    }
    workspace.write({
        "top/CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.20)
            project(p NONE)
            file(READ ${FILE} text)
            add_custom_target(${A}-${text})
        """,
        "top/CMakePresets.json": json.dumps({"version": 3, "configurePresets": [preset]}),
        "top/a.cmake": "set(A preset)",
        "top/name": "named",
        "third_party/x/BUILD": "not for this build",
    })  # fmt: skip
    flags = ("--from=cmake", "--preset=dev", "--source_dir=top", f"-DFILE:FILEPATH={workspace.root}/top/name")
    workspace.pybuild("init", *flags)
    assert str(workspace.root) not in (workspace.root / "MODULE.bazel").read_text()
    assert "//:preset-named" in workspace.pybuild("query", "//...").out
    assert "--path=. ../NAME" in workspace.pybuild("init", *flags, code=2).err
    workspace.pybuild("init", *flags, "--path=.", "../beside")
    assert "//:preset-named" in workspace.process("query", "//...", cwd="../beside").out


def test_the_sources_may_be_an_archive(workspace, tmp_path):
    (tmp_path / "p-1").mkdir()
    (tmp_path / "p-1/CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\nfile(APPEND CMakeLists.txt #)\n".replace(
            "#", '"#"'
        )
        + "add_custom_command(OUTPUT o COMMAND echo made > o)\nadd_custom_target(t DEPENDS o)\n"
    )
    with tarfile.open(tmp_path / "p.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "p-1", "p-1")
    module = f"""
        cmake_project = use_repo_rule("@pybuild//rules:cmake.bzl", "cmake_project")
        cmake_project(name = "p", urls = ["file://{tmp_path}/p.tar.gz"], strip_prefix = "p-1")
    """
    workspace.write({"MODULE.bazel": module}).build("@p//:t")
    assert workspace.read("external/p/t/build/o") == "made\n"


def test_a_library_that_cannot_be_linked_stops_nothing(project):
    lists = """
        add_subdirectory(inner)
        add_library(unused INTERFACE)
        target_link_libraries(unused INTERFACE {})
    """
    inner = "enable_language(C)\nadd_library(c c.c)\ntarget_compile_features(c PUBLIC c_std_11)"
    files = {"inner/CMakeLists.txt": inner, "inner/c.c": ""}
    assert "can be in `deps`" not in project(lists.format("c"), files, "CXX").build().err
    result = project(lists.format("No::such"), files, "CXX").build("//:c")
    assert "No library of this project can be in `deps`" in result.err


def test_configuring_follows_a_mode_and_a_size(project):
    lists = """
        find_program(tool tool.sh PATHS ${S} NO_DEFAULT_PATH NO_CACHE)
        file(SIZE ${S}/blob size)
        file(WRITE ${S}/make.sh "basename ${tool}; echo ${size}")
    """
    workspace = project(lists + SCRIPT, {"tool.sh": "", "blob": "1"})
    assert made(workspace)[0] == "tool-NOTFOUND\n1\n"
    (workspace.root / "tool.sh").chmod(0o755)
    assert made(workspace)[0] == "tool.sh\n1\n"
    assert made(workspace.write({"blob": "12"}))[0] == "tool.sh\n2\n"


def test_a_nested_make_sees_a_patch(project):
    lists = """
        add_custom_command(OUTPUT patched COMMAND echo new > ${S}/in COMMAND touch patched)
        add_custom_command(OUTPUT out.txt DEPENDS patched COMMAND make -sC ${S} COMMAND cp ${S}/out out.txt)
        add_custom_target(made ALL DEPENDS out.txt)
    """
    assert (
        made(project(lists, {"Makefile": "out: in\n\tcp in out", "in": "old\n", "out": "old\n"}))[0]
        == "new\n"
    )


def test_writes_that_cannot_have_their_meaning_are_told_of(project):
    lists = """
        foreach(name a b)
          add_custom_command(OUTPUT ${name} COMMAND echo ${name} >> log COMMAND touch ${name})
        endforeach()
        add_custom_target(both DEPENDS a b COMMAND cat log)
        add_custom_target(format COMMAND sed -i s/a/b/ ${S}/a.txt)
    """
    workspace = project(lists, {"a.txt": "a"})
    assert "read build/log, which both 'Generating a' and 'Generating b' write" in workspace.fails("//:both")
    assert f"only the sandbox's copy of {workspace.root}/a.txt" in workspace.build("//:format").err
