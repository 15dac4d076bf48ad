"""Rules for scripts. BUILD files have them without a `load`."""

load(":runfiles.bzl", "PROGRAM_ATTRS", "TEST_ATTRS", "gather_runfiles", "run_environment")

_ATTRS = {
    "srcs": attr.label_list(allow_files = True, doc = "The scripts. A program or a test has one, which must be executable."),
    "deps": attr.label_list(doc = "The `sh_library` targets that they use."),
    "data": attr.label_list(allow_files = True, doc = "Files and programs that are needed at run time."),
}

def _sh_library(ctx):
    scripts = ctx.attr.srcs + ctx.attr.deps
    return [DefaultInfo(
        files = depset(transitive = [target.files for target in scripts + ctx.attr.data]),
        runfiles = gather_runfiles(ctx, scripts, files_of = scripts),
    )]

sh_library = rule(
    implementation = _sh_library,
    doc = "Scripts for other scripts to read from their runfiles.",
    attrs = _ATTRS,
)

def _sh_program(ctx):
    if len(ctx.files.srcs) != 1:
        fail("srcs: expected one script, but got %d files" % len(ctx.files.srcs))
    script = ctx.files.srcs[0]
    program = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = program, target_file = script, is_executable = True)
    return [
        DefaultInfo(
            executable = program,
            files = depset([program, script]),
            runfiles = gather_runfiles(ctx, ctx.attr.srcs + ctx.attr.deps, [program, script], files_of = ctx.attr.deps),
        ),
        run_environment(ctx),
    ]

sh_binary = rule(
    implementation = _sh_program,
    doc = "A script as a program. Its `#!` line chooses the interpreter.",
    attrs = _ATTRS | PROGRAM_ATTRS,
    executable = True,
)

sh_test = rule(
    implementation = _sh_program,
    doc = "A script that passes by exiting with 0.",
    attrs = _ATTRS | TEST_ATTRS,
    test = True,
)
