"""The toolchain for an installed HPVM."""

load("//rules/general:words.bzl", "operand")
load(":toolchain.bzl", "HpvmToolchainInfo")

visibility("//rules/...")

def _compile(ctx, tools, program):
    arguments = [program.source.path, program.output.path, "-O3", "-fno-exceptions", "-t", program.codegen_target]
    if program.conf_path:
        arguments += ["--conf-file", program.conf_path]
    arguments += ["-I" + operand(folder) for folder in program.includes] + ["-D" + macro for macro in program.defines]
    arguments += program.copts + program.linkopts

    # `-b` takes every word that follows it.
    if program.bitcode:
        arguments += ["-b"] + [operand(file.path) for file in program.bitcode]
    ctx.actions.run(
        executable = tools.driver,
        arguments = arguments,
        inputs = depset([program.source] + program.headers + program.bitcode, transitive = [tools.files]),
        outputs = [program.output],
        env = tools.env,
        # The driver reaches its LLVM build and CUDA by absolute paths, which no key covers.
        execution_requirements = {"no-sandbox": "", "no-remote": ""},
        mnemonic = "HpvmClang",
        progress_message = "Compiling %s with hpvm-clang" % program.output.short_path,
    )
    return []

def _hpvm_clang_toolchain(ctx):
    tools = struct(driver = ctx.attr.driver[DefaultInfo].files_to_run, files = depset(ctx.files.data), env = ctx.attr.env)
    return [platform_common.ToolchainInfo(hpvm = HpvmToolchainInfo(
        compile = _compile,
        tools = tools,
        test_requirements = ctx.attr.test_requirements,
    ))]

hpvm_clang_toolchain = rule(
    implementation = _hpvm_clang_toolchain,
    doc = "Compiles HPVM-C with your own `hpvm-clang`. Name it in a `toolchain` of `@pybuild//rules/hpvm:toolchain_type`.",
    attrs = {
        "driver": attr.label(
            doc = "`hpvm-clang`.",
            mandatory = True,
            executable = True,
            cfg = "exec",
            allow_files = True,
        ),
        "data": attr.label_list(
            doc = "The parts of the installation whose change should recompile programs, such as its passes and runtime.",
            allow_files = True,
            cfg = "exec",
        ),
        "env": attr.string_dict(doc = "The driver's environment."),
        "test_requirements": attr.string_dict(
            doc = "Execution requirements for every `hpvm_dnn_test`. By default a test has a GPU to itself, outside the sandbox.",
            default = {"no-remote": "", "no-sandbox": "", "resources:gpu:1": ""},
        ),
    },
)
