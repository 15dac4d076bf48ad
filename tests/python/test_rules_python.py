"""What rule sets and registry modules ask of @rules_python."""

import zipfile

EXTENSION = 'python = use_extension("@rules_python//python/extensions:python.bzl", "python")\n'
SETTINGS = "@rules_python//python/config_settings"
VERSION = "import sys; print(*sys.version_info[:2])"


def test_a_variable_chooses_the_default(workspace):
    module = EXTENSION + 'python.defaults(python_version = "3.12", python_version_env = "WANTED")'
    workspace.write(
        {"MODULE.bazel": module, "BUILD": 'py_binary(name = "v", srcs = ["v.py"])', "v.py": VERSION}
    )
    assert workspace.pybuild("run", ":v").out == "3 12\n"
    assert workspace.pybuild("run", ":v", env={"WANTED": "3.9"}).out == "3 9\n"
    assert workspace.pybuild("run", ":v", "--repo_env=WANTED=", env={"WANTED": "3.9"}).out == "3 12\n"
    said = workspace.fails(":v", "--repo_env=WANTED=new")
    assert "the variable WANTED must be like" in said and "MODULE.bazel:2" in said
    workspace.write({"MODULE.bazel": EXTENSION + 'python.defaults(python_version_env = "WANTED")'})
    assert workspace.pybuild("run", ":v").out == "3 12\n"


def test_settings_can_be_selected_on_and_what_is_lacking_is_refused(workspace):
    build = f"""
        config_setting(name = "new", flag_values = {{"{SETTINGS}:python_version_major_minor": "3.12"}})
        IS = "{SETTINGS}:is_py_"
        THREADS = select({{IS + "freethreaded": "free", IS + "non_freethreaded": "lock"}})
        genrule(name = "g", outs = ["o"], cmd = "echo " + THREADS + select({{":new": " new"}}) + " >$@")
        py_binary(name = "v", srcs = ["v.py"])
    """
    workspace.write({"BUILD": build, "v.py": ""}).build(":g", f"--{SETTINGS}:py_freethreaded=no")
    assert workspace.read("o") == "lock new\n"
    assert "no free-threaded Python" in workspace.fails(":v", f"--{SETTINGS}:py_freethreaded=yes")
    assert "another C library" in workspace.fails(":v", f"--{SETTINGS}:py_linux_libc=musl")


def test_the_toolchains_follow_the_python_in_use(workspace):
    rules = """
        load("@rules_python//python:defs.bzl", "PyRuntimeInfo")
        RUNTIME, CC = "@rules_python//python:toolchain_type", "@rules_python//python/cc:toolchain_type"
        def _describe(ctx):
            runtime, cc = ctx.toolchains[RUNTIME].py3_runtime, ctx.toolchains[CC].py_cc_toolchain
            (headers,) = cc.headers.providers_map["CcInfo"].compilation_context.system_includes.to_list()
            linked = cc.libs.providers_map["CcInfo"].linking_context.linker_inputs.to_list()[-1].libraries[0]
            facts = [runtime.interpreter_version_info.minor, cc.python_version]
            facts.append(linked.dynamic_library.basename)
            ctx.actions.run_shell(
                command = "test -e %s/Python.h && echo $(%s -V) %s %s %s >%s" % tuple(
                    [headers, runtime.interpreter.path] + facts + [ctx.outputs.out.path],
                ),
                inputs = runtime.files,
                outputs = [ctx.outputs.out],
            )
        describe = rule(_describe, attrs = {"out": attr.output()}, toolchains = [RUNTIME, CC])
    """
    build = """
        load(":rules.bzl", "describe")
        describe(name = "d", out = "described")
        CURRENT = ["@rules_python//python:current_py_toolchain"]
        genrule(name = "g", srcs = ["v.py"], outs = ["o"], cmd = "$(PYTHON3) $< >$@", toolchains = CURRENT)
        ARGS = ["$(PYTHON3_ROOTPATH)"]
        sh_test(name = "t", srcs = ["t.sh"], args = ARGS, data = CURRENT, toolchains = CURRENT)
    """
    module = EXTENSION + 'python.toolchain(python_version = "3.9")\npython.toolchain(python_version = "3.12")'
    files = {"MODULE.bazel": module, "rules.bzl": rules, "BUILD": build, "v.py": VERSION}
    workspace.write(files | {"t.sh": '#!/bin/sh\n"$1" -c "import json"'})
    for minor in (12, 9):
        workspace.test("//...", f"--{SETTINGS}:python_version=3.{minor}")
        assert workspace.read("o") == f"3 {minor}\n"
        _, version, *facts = workspace.read("described").split()
        assert version.startswith(f"3.{minor}.")
        assert facts == [str(minor), f"3.{minor}", f"libpython3.{minor}.so.1.0"]


def test_a_program_embeds_the_workspaces_python(workspace):
    build = """
        PYTHON = ["@rules_python//python/cc:current_py_cc_" + part for part in ("headers", "libs")]
        cc_test(name = "t", srcs = ["t.c"], deps = PYTHON)
    """
    source = """
        #include <Python.h>
        int main(void) {
          Py_Initialize();
          return PyRun_SimpleString(
              "import ssl, subprocess, sys, zlib\\n"
              "assert not sys.prefix.startswith('/usr')\\n"
              "assert subprocess.getoutput(sys.executable + ' -V') == 'Python " PY_VERSION "'\\n");
        }
    """
    workspace.write({"BUILD": build, "t.c": source}).test(":t", "--test_output=errors")
    workspace.pybuild("run", ":t")
    assert "/nowhere" in workspace.pybuild("run", ":t", env={"PYTHONHOME": "/nowhere"}, code=1).err


def test_the_repositories_of_the_extension(workspace):
    module = """
        python.toolchain(python_version = "3.12", is_default = True)
        python.toolchain(python_version = "3.9")
        python.toolchain(python_version = "3.8")
        use_repo(python, "python_3_9", "python_3_9_host", "python_versions", "pythons_hub")
        register_toolchains("@pythons_hub//:all", "@python_3_9//:all")
        register_toolchains("@rules_python//python/runtime_env_toolchains:all")
        use_repo_rule("//:asking.bzl", "asking")(name = "asked")
    """
    asking = """
        load("@pythons_hub//:interpreters.bzl", "INTERPRETER_LABELS")
        def _asking(ctx):
            said = ctx.execute([ctx.path(INTERPRETER_LABELS["python_3_9_host"]), "-c", "%s"])
            ctx.file("answer", said.stdout)
            ctx.file("BUILD", 'exports_files(["answer"])')
        asking = repository_rule(_asking)
    """
    build = """
        load("@python_versions//3.9:defs.bzl", "py_binary")
        load("@pythons_hub//:versions.bzl", "DEFAULT_PYTHON_VERSION", "MINOR_MAPPING")
        py_binary(name = "v", srcs = ["v.py"])
        EMBEDDED = ["@python_3_9//:python_headers", "@python_3_9//:libpython"]
        cc_binary(name = "c", srcs = ["c.c"], deps = EMBEDDED)
        TOOLS = ["@python_3_9//:python3", "@python_3_9_host//:python"]
        COMMANDS = ["$(location %s) -V" % tool for tool in TOOLS]
        COMMANDS += ["$(location :c)", "cat $<", "$(location :v)"]
        COMMANDS.append("echo %s %s" % (DEFAULT_PYTHON_VERSION, MINOR_MAPPING["3.9"]))
        genrule(
            name = "g",
            srcs = ["@asked//:answer"],
            outs = ["o"],
            cmd = "(%s) >$@" % " && ".join(COMMANDS),
            tools = TOOLS + [":c", ":v"],
        )
    """
    source = f"""
        #include <Python.h>
        int main(void) {{ Py_Initialize(); PyRun_SimpleString("{VERSION}"); Py_Finalize(); }}
    """
    files = {"asking.bzl": asking % VERSION, "BUILD": build, "v.py": VERSION, "c.c": source}
    result = workspace.write(files | {"MODULE.bazel": f"\n        {EXTENSION}{module}"}).build(":g")
    *lines, versions = workspace.read("o").splitlines()
    default, full = versions.split()
    assert default == "3.12" and lines == [f"Python {full}"] * 2 + ["3 9"] * 3
    assert "not the one on PATH" in result.err


def test_files_are_taken_from_an_archive_and_compiling_requirements_is_refused(workspace):
    build = """
        load("@rules_python//python:pip.bzl", "compile_pip_requirements", "whl_filegroup")
        whl_filegroup(name = "some", whl = "a.whl", pattern = r"a/.*\\.h$")
        whl_filegroup(name = "wrong", whl = "a.whl", pattern = "(", tags = ["manual"])
        compile_pip_requirements(name = "requirements", src = "requirements.in")
    """
    workspace.write({"BUILD": build, "requirements.txt": ""})
    with zipfile.ZipFile(workspace.root / "a.whl", "w") as archive:
        for name in ("a/one.h", "a/two.py", "b/a/three.h"):
            archive.writestr(name, name)
    workspace.build("//...")
    assert [path.name for path in workspace.output("some").rglob("*.*")] == ["one.h"]
    assert "'(' is not a regular expression" in workspace.fails(":wrong")
    assert "uv pip compile" in workspace.fails(":requirements.update")


def test_under_run_only_a_rule_sets_tool_is_given_a_librarys_own_place(workspace):
    build = """
        genrule(name = "g", outs = ["made", "ext.so"], cmd = "touch $(OUTS)")
        COMMON = dict(data = [":g"], deps = ["@rules_python//python/runfiles"])
        py_binary(name = "p", srcs = ["p.py"], **COMMON)
        py_binary(name = "tool", srcs = ["@set//:tool.py"], **COMMON)
    """
    program = """
        from python.runfiles import runfiles
        for name in ("made", "ext.so"):
            print(runfiles.Create().Rlocation("_main/" + name).rpartition("/bin/")[2])
    """
    workspace.write({
        "MODULE.bazel": 'bazel_dep(name = "set")\nlocal_path_override(module_name = "set", path = "set")',
        "BUILD": build,
        "p.py": program,
        "set/MODULE.bazel": 'module(name = "set")',
        "set/BUILD": 'exports_files(["tool.py"])',
        "set/tool.py": program,
    })  # fmt: skip
    assert workspace.pybuild("run", ":p").out == "p.runfiles/_main/made\np.runfiles/_main/ext.so\n"
    assert workspace.pybuild("run", ":tool").out == "tool.runfiles/_main/made\next.so\n"
