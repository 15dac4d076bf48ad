"""Runs the C preprocessor over any text, such as a linker script."""

def _preprocess(ctx):
    depfile = ctx.actions.declare_file(ctx.label.name + ".d")
    arguments = ctx.actions.args()
    arguments.add_all(["-E", "-P", "-x", "c", "-nostdinc", "-iquote", "."])
    arguments.add_all([ctx.file.src, "-o", ctx.outputs.out, "-MD", "-MF", depfile])
    ctx.actions.run(
        executable = ctx.executable._clang,
        arguments = [arguments],
        inputs = [ctx.file.src],
        outputs = [ctx.outputs.out, depfile],
        depfile = depfile,
        depfile_inputs = depset(ctx.files.hdrs),
        depfile_attribute = "hdrs",
        mnemonic = "Preprocess",
    )

preprocess = rule(
    implementation = _preprocess,
    doc = "Expands the `#include` lines and macros of a file.",
    attrs = {
        "src": attr.label(allow_single_file = True, mandatory = True, doc = "The file to expand."),
        "hdrs": attr.label_list(allow_files = [".h"], doc = "The headers that it may include."),
        "out": attr.output(mandatory = True, doc = "The file to write."),
        "_clang": attr.label(default = "@llvm//:clang", executable = True, cfg = "exec", allow_single_file = True),
    },
)
