"""Rules that users write with CcInfo and cc_common."""

APP = '#include <stdio.h>\n#include "n.h"\nint main() { printf("%d", n() + EXTRA); }\n'
SOURCES = {"n.h": "int n(void);\n", "n.c": "int n(void) { return 40; }\n", "app.c": APP}


def test_a_rule_makes_and_reads_cc_info(workspace):
    workspace.write(SOURCES | {
        "wrap.bzl": """
            def _wrap(ctx):
                library = cc_common.create_library_to_link(
                    actions = ctx.actions, static_library = ctx.file.archive
                )
                linker_input = cc_common.create_linker_input(owner = ctx.label, libraries = depset([library]))
                own = CcInfo(
                    compilation_context = cc_common.create_compilation_context(defines = depset(["EXTRA=2"])),
                    linking_context = cc_common.create_linking_context(
                        linker_inputs = depset([linker_input])
                    ),
                )
                info = cc_common.merge_cc_infos(
                    direct_cc_infos = [ctx.attr.headers[CcInfo]], cc_infos = [own, CcInfo()]
                )
                print([header.path for header in info.compilation_context.direct_public_headers])
                linker_inputs = info.linking_context.linker_inputs.to_list()
                print([each.libraries[0].static_library.basename for each in linker_inputs])
                return [info]

            wrap = rule(
                _wrap, attrs = {"archive": attr.label(allow_single_file = True), "headers": attr.label()}
            )
        """,
        "BUILD": """
            load(":wrap.bzl", "wrap")
            cc_library(name = "n", srcs = ["n.c"])
            cc_library(name = "h", hdrs = ["n.h"])
            wrap(name = "wrapped", archive = ":n", headers = ":h")
            cc_binary(name = "app", srcs = ["app.c"], deps = [":wrapped"])
        """,
    })  # fmt: skip
    result = workspace.pybuild("run", "//:app")
    assert (result.out, result.printed) == ("42", ['["n.h"]', '["libn.a"]'])


def test_a_rule_compiles_and_links_with_cc_common(workspace):
    workspace.write(SOURCES | {
        "program.bzl": """
            load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")
            load("@rules_cc//cc/common:cc_common.bzl", "cc_common")

            def _program(ctx):
                toolchain = find_cc_toolchain(ctx)
                features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
                common = dict(
                    actions = ctx.actions, cc_toolchain = toolchain, feature_configuration = features
                )
                header, source, main = ctx.files.srcs
                headers, objects = cc_common.compile(
                    name = "n", srcs = [source], public_hdrs = [header], defines = ["EXTRA=2"], **common
                )
                library, _ = cc_common.create_linking_context_from_compilation_outputs(
                    name = "n", compilation_outputs = objects, **common
                )
                _, objects = cc_common.compile(
                    name = "main", srcs = [main], compilation_contexts = [headers], **common
                )
                linked = cc_common.link(
                    name = "app", compilation_outputs = objects, linking_contexts = [library], **common
                )
                return [DefaultInfo(executable = linked.executable)]

            program = rule(
                _program,
                attrs = {"srcs": attr.label_list(allow_files = True)},
                executable = True,
                fragments = ["cpp"],
                toolchains = use_cc_toolchain(),
            )
        """,
        "BUILD": 'load(":program.bzl", "program")\nprogram(name = "app", srcs = ["n.h", "n.c", "app.c"])',
    })  # fmt: skip
    assert workspace.pybuild("run", "//:app").out == "42"


def test_a_genrule_calls_the_compiler(workspace):
    workspace.write(SOURCES | {
        "BUILD": """
            genrule(
                name = "ir",
                srcs = ["n.c"],
                outs = ["n.ll"],
                cmd = "$(CC) $(CC_FLAGS) -S -emit-llvm $< -o $@",
                toolchains = ["@rules_cc//cc:current_cc_toolchain"],
            )
        """,
    }).build()  # fmt: skip
    assert "ret i32 40" in workspace.read("n.ll")


def test_a_program_finds_its_data_with_the_runfiles_library(workspace):
    workspace.share_cache().write({
        "BUILD": """
            cc_library(name = "table", data = ["table.txt"])
            cc_binary(name = "app", srcs = ["app.cc"], deps = [":table", "@rules_cc//cc/runfiles"])
        """,
        "table.txt": "the table",
        "app.cc": """
            #include <stdio.h>
            #include "rules_cc/cc/runfiles/runfiles.h"
            int main(int, char **argv) {
              auto *files = rules_cc::cc::runfiles::Runfiles::Create(argv[0], BAZEL_CURRENT_REPOSITORY);
              char text[20];
              puts(fgets(text, sizeof text, fopen(files->Rlocation("_main/table.txt").c_str(), "r")));
            }
        """,
    })  # fmt: skip
    assert workspace.pybuild("run", "//:app").out == "the table\n"
