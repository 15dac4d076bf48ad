"""What outside rule sets, such as bazel-lib and rules_cuda, expect of Bazel and its own repositories."""

ASK = """
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_helper.bzl", "cc_helper")

def _ask(ctx):
    toolchain = find_cc_toolchain(ctx)
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    context = cc_helper.get_linking_contexts_from_deps(ctx.attr.deps)[0]
    names = lambda pairs: [(file.basename, label.name) for file, label in pairs]
    more = {"TWO": "-a -b", "ONE": "x"}
    for answer in [
        cc_helper.get_copts(ctx, features, more),
        cc_helper.defines(ctx, more) + cc_helper.local_defines(ctx, more),
        cc_helper.linkopts(ctx, more, toolchain),
        cc_helper.get_local_defines_for_runfiles_lookup(ctx, ctx.attr.deps),
        cc_helper.get_local_defines_for_runfiles_lookup(ctx, ctx.attr.deps[:1]),
        names(cc_helper.get_srcs(ctx)) + names(cc_helper.get_private_hdrs(ctx)),
        names(cc_helper.get_public_hdrs(ctx)),
        cc_helper.get_compilation_contexts_from_deps(ctx.attr.srcs + ctx.attr.deps)[0].defines.to_list(),
        [cc_helper.is_valid_shared_library_name(n) for n in ("a.so.1.2", "a.so.x", "a.dylib.1", "a.a")],
        [file.basename for file in cc_helper.get_dynamic_libraries_for_runtime(context, True)],
        len(cc_helper.libraries_from_linking_context(context).to_list()),
        cc_helper.merge_output_groups([{"a": depset([1])}, {"a": depset([2]), "b": depset()}]),
        [cc_helper.has_target_constraints(ctx, ctx.attr._systems[:n]) for n in (1, 2)],
        [each.replace(ctx.bin_dir.path, "BIN") for each in cc_helper.include_dirs(ctx, more)],
        cc_helper.get_toolchain_global_make_variables(toolchain)["CC"] == toolchain.compiler_executable,
        cc_helper.get_cc_flags_make_variable(ctx, features, toolchain).keys(),
    ]:
        print(answer)

ask = rule(
    _ask,
    fragments = ["cpp"],
    toolchains = use_cc_toolchain(),
    attrs = {n: attr.string_list() for n in ("copts", "defines", "includes", "linkopts", "local_defines")} |
            {n: attr.label_list(allow_files = True) for n in ("srcs", "hdrs", "deps")} |
            {"additional_linker_inputs": attr.label_list(allow_files = True)} |
            {"_systems": attr.label_list(default = ["@platforms//os:windows", "@platforms//os:linux"])},
)
"""


def test_cc_helper_reads_attributes_as_rules_cc_does(workspace):
    build = r"""
        load(":a.bzl", "ask")
        cc_library(name = "l", srcs = ["a.cc", "libx.so"], defines = ["L"])
        [ask(
            name = name, features = features, srcs = ["a.cc", "b.h"], hdrs = ["c.inc", "libx.so"],
            deps = [":l", "@rules_cc//cc/runfiles"], additional_linker_inputs = ["s.lds"],
            copts = ["$(TWO)", "-c '-d e'"], defines = ["A=\\\"$(ONE)\\\""], local_defines = ["'B=1 2'"],
            includes = ["$(ONE)"], linkopts = ["-T $(location s.lds)"],
        ) for name, features in [("split", []), ("whole", ["no_copts_tokenization"])]]
    """
    files = dict.fromkeys(["p/a.cc", "p/b.h", "p/c.inc", "p/libx.so", "p/s.lds"], "")
    workspace.write(files | {"p/a.bzl": ASK, "p/BUILD": build})
    assert workspace.build("--nobuild", "//p:split").printed == [
        '["-a", "-b", "-c", "-d e"]',
        r'["A=\"x\"", "B=1 2"]',
        '["-T", "p/s.lds"]',
        r'["BAZEL_CURRENT_REPOSITORY=\"\""]',
        "[]",
        '[("a.cc", "a.cc"), ("b.h", "b.h")]',
        '[("c.inc", "c.inc")]',
        '["L"]',
        "[True, False, True, False]",
        '["libx.so"]',
        "2",
        '{"a": depset([1, 2]), "b": depset([])}',
        "[False, True]",
        '["p/x", "BIN/p/x"]',
        "True",
        '["CC_FLAGS"]',
    ]
    assert workspace.build("--nobuild", "//p:whole").printed[0] == """["-a", "-b", "-c '-d e'"]"""


def test_the_stand_ins_name_their_files_for_bzl_library(workspace):
    wanted = {
        "@bazel_tools//tools:bzl_srcs": "http.bzl",
        "@bazel_tools//tools/cpp:toolchain_utils.bzl": "toolchain_utils.bzl",
        "@rules_cc//cc:action_names_bzl": "action_names.bzl",
        "@rules_cc//cc:bzl_srcs": "cc_info.bzl",
        "@rules_cc//cc:core_rules": "cc_library.bzl",
        "@rules_cc//cc:defs_bzl": "defs.bzl",
        "@rules_cc//cc:find_cc_toolchain_bzl": "find_cc_toolchain.bzl",
        "@rules_cc//cc/common": "cc_common.bzl",
        "@rules_cc//cc/common:cc_helper_bzl": "cc_helper.bzl",
        "@rules_shell//shell:rules_bzl": "sh_test.bzl",
    }
    rules = """
        def _has(ctx):
            print([name in [f.basename for f in dep.files.to_list()] for dep, name in ctx.attr.deps.items()])
        has = rule(_has, attrs = {"deps": attr.label_keyed_string_dict(allow_files = [".bzl"])})
    """
    workspace.write({"a.bzl": rules, "BUILD": f'load(":a.bzl", "has")\nhas(name = "h", deps = {wanted})'})
    assert workspace.build(":h").printed == [str([True] * len(wanted))]


def printed_by(workspace, body, *flags, arguments=""):
    """What a rule prints whose implementation has these lines."""
    rules = 'load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain")\ndef _it(ctx):\n'
    rules += "".join(f"    {line}\n" for line in body) + f'it = rule(_it, fragments = ["cpp"], {arguments})'
    build = 'load(":a.bzl", "it")\nit(name = "a")\nit(name = "b")'
    return workspace.write({"a.bzl": rules, "BUILD": build}).build(*flags).printed


def test_a_rule_may_change_its_copy_of_the_compiler_flags(workspace):
    body = ["cpp = ctx.fragments.cpp", "a = cpp.copts", "a.extend(cpp.cxxopts)", "print(a, cpp.copts)"]
    printed = printed_by(workspace, body, ":a", ":b", "--copt=-a", "--cxxopt=-b")
    assert printed == ['["-a", "-b"] ["-a"]'] * 2


def test_default_info_may_be_promised_and_left_out(workspace):
    assert printed_by(workspace, ["print(1)"], ":a", arguments="provides = [DefaultInfo]") == ["1"]


def test_there_is_a_shell_toolchain(workspace):
    types = ["@bazel_tools//tools/sh:toolchain_type", "@rules_shell//shell:toolchain_type"]
    body = [f"print([ctx.toolchains[each].path for each in {types}])"]
    assert printed_by(workspace, body, ":a", arguments=f"toolchains = {types}") == [
        '["/bin/bash", "/bin/bash"]'
    ]


def test_options_that_rule_sets_test_have_bazels_defaults(workspace):
    build = """
        NAMES = ["allow_unresolved_symlinks", "enable_runfiles"]
        NAMES += ["incompatible_enable_cc_toolchain_resolution"]
        [config_setting(name = name, values = {name: "true"}) for name in NAMES]
        [genrule(name = "g" + name, outs = [name[0]], cmd = select({
            name: "echo yes >$@", "//conditions:default": "echo no >$@",
        })) for name in NAMES]
    """
    workspace.write({"BUILD": build}).build()
    assert [workspace.read(name) for name in "aei"] == ["yes\n", "no\n", "yes\n"]


def test_clangs_line_for_another_tool(workspace):
    body = [
        "tools = find_cc_toolchain(ctx)",
        "given = dict(feature_configuration = cc_common.configure_features(ctx = ctx, cc_toolchain = tools))",
        "for pic in (True, False):",
        "    values = cc_common.create_compile_variables(cc_toolchain = tools, use_pic = pic, **given)",
        "    asked = dict(given, action_name = 'c++-compile', variables = values)",
        "    line = cc_common.get_memory_inefficient_command_line(**asked)",
        "    print('-fPIC' in line, '-faddrsig' in line)",
        "line += ['-isystem' + folder for folder in tools.built_in_include_directories]",
        "out = ctx.actions.declare_file('o')",
        'command = \'echo "#include <string>" | "$@" -nostdinc -xc++ -fsyntax-only - >\' + out.path',
        "words, files = [tools.compiler_executable] + line, tools.all_files",
        "ctx.actions.run_shell(command = command, arguments = words, tools = files, outputs = [out])",
        "return DefaultInfo(files = depset([out]))",
    ]
    arguments = 'toolchains = ["@bazel_tools//tools/cpp:toolchain_type"]'
    assert printed_by(workspace, body, ":a", arguments=arguments) == ["True False", "False False"]
