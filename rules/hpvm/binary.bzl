"""Compiles an HPVM-C program."""

load("//rules/cc:headers.bzl", "repository_roots")
load("//rules/general:host.bzl", "PINNED")
load("//rules/general:paths.bzl", "normalize")
load("//rules/general:words.bzl", "operand")
load("//rules/target:transitions.bzl", "on_cpu")
load(":toolchain.bzl", "HpvmProgram", "TOOLCHAIN_TYPE")

visibility("//rules/...")

HpvmBinaryInfo = provider(
    doc = "Marks a program that `hpvm_dnn_test` can run.",
    fields = {"codegen_target": "`tensor` or `cudnn`."},
)

def _model_params_dir(ctx):
    """Returns the folder as the running program sees it, with a slash at the end."""
    folder = ctx.attr.model_params_dir
    if not folder.startswith("//"):
        if folder.startswith("/"):
            fail("model_params_dir must be relative to the package, or start with //; got " + repr(folder))
        folder = ctx.label.package + "/" + folder
    path = normalize(folder)
    if path == None:
        fail("model_params_dir leaves the repository: " + repr(ctx.attr.model_params_dir))
    parts = (["..", ctx.label.workspace_name] if ctx.label.workspace_root else []) + ([path] if path else [])
    path = "/".join(parts or ["."]) + "/"

    # The path is pasted into a string literal, and also passes through the preprocessor as bare tokens.
    for character in path.elems():
        if not (character.isalnum() or character in "/._-+~@=" or (character == " " and "  " not in path)):
            fail("MODEL_PARAMS_DIR cannot hold %r: %s" % (character, path))
    return path

def _fill_in(ctx, source, folder):
    if not ctx.attr.replace_dir_prefix:
        ctx.actions.expand_template(template = ctx.file.src, output = source, substitutions = {"@MODEL_PARAMS_DIR@": folder})
        return
    ctx.actions.run_shell(
        command = "source " + ctx.file._replace.path,
        arguments = [ctx.file.src.path, source.path, folder],
        inputs = [ctx.file._replace, ctx.file.src],
        outputs = [source],
        execution_requirements = PINNED,
        mnemonic = "HpvmFillIn",
        progress_message = "Pointing %s to its weights" % ctx.file.src.short_path,
    )

def _hpvm_binary(ctx):
    conf, target = ctx.file.conf_file, ctx.attr.codegen_target
    if target == "tensor" and not conf:
        fail('codegen_target = "tensor" needs a conf_file')
    if target == "cudnn" and conf:
        fail('codegen_target = "cudnn" takes no conf_file')

    folder = _model_params_dir(ctx)
    source = ctx.actions.declare_file("_hpvm/%s/%s" % (ctx.label.name, ctx.file.src.basename))
    _fill_in(ctx, source, folder)

    program = HpvmProgram(
        source = source,
        headers = ctx.files.hdrs,
        # The filled-in copy still finds the headers that lie beside the original.
        includes = {path: None for path in [ctx.file.src.dirname or "."] + repository_roots(ctx)}.keys(),
        defines = ["MODEL_PARAMS_DIR=" + folder] + ctx.attr.defines,
        codegen_target = target,
        conf_path = operand(conf.short_path) if conf else None,
        copts = ctx.attr.copts,
        linkopts = ctx.attr.linkopts,
        bitcode = ctx.files.bitcode,
        output = ctx.actions.declare_file(ctx.label.name),
    )
    toolchain = ctx.toolchains[TOOLCHAIN_TYPE].hpvm
    loaded = toolchain.compile(ctx, toolchain.tools, program)

    # The weights and the configuration are read at run time, so no action above has them as inputs.
    runfiles = ctx.runfiles(ctx.files.data + ctx.files.conf_file + loaded)
    runfiles = runfiles.merge_all([data[DefaultInfo].data_runfiles for data in ctx.attr.data])
    return [DefaultInfo(executable = program.output, runfiles = runfiles), HpvmBinaryInfo(codegen_target = target)]

hpvm_binary = rule(
    implementation = _hpvm_binary,
    doc = "Compiles an HPVM-C program. It finds its data by paths relative to its runfiles.",
    attrs = {
        "src": attr.label(
            doc = "The program. `@MODEL_PARAMS_DIR@` in it is filled in, and `MODEL_PARAMS_DIR` is defined.",
            mandatory = True,
            allow_single_file = [".cc", ".cpp", ".cxx"],
        ),
        "hdrs": attr.label_list(doc = "Headers that it includes, other than the toolchain's.", allow_files = True),
        "codegen_target": attr.string(
            doc = "`tensor`, which follows `conf_file`, or `cudnn`.",
            default = "tensor",
            values = ["tensor", "cudnn"],
        ),
        "conf_file": attr.label(doc = "The tuner configurations for `tensor`. The first one applies.", allow_single_file = True),
        "model_params_dir": attr.string(
            doc = "The folder that `MODEL_PARAMS_DIR` names: relative to the package, or to the repository if it starts with `//`.",
            default = "model_params",
        ),
        "replace_dir_prefix": attr.bool(
            doc = 'Whether that folder also replaces the path in `dir_prefix = "..."`, which torch2hpvm makes absolute.',
        ),
        "data": attr.label_list(doc = "The weights, images and labels that the program reads.", allow_files = True),
        "defines": attr.string_list(doc = "Macros, as `NAME` or `NAME=VALUE`."),
        "copts": attr.string_list(doc = "More flags for compiling."),
        "linkopts": attr.string_list(doc = "More flags for linking, such as `-lm`."),
        "bitcode": attr.label_list(doc = "LLVM IR to link in.", allow_files = [".bc", ".ll"]),
        "_replace": attr.label(default = Label(":replace_dir_prefix.sh"), allow_single_file = True),
    },
    cfg = on_cpu,
    executable = True,
    fragments = ["cpp"],
    toolchains = [TOOLCHAIN_TYPE],
)
