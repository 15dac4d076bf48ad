"""Coverage of a module that clang has left unoptimized."""

load("//rules/general:host.bzl", "PINNED")

visibility("//rules/...")

def add_counters(ctx, source, module):
    """Returns `module` with counters for clang's marks. Once modules are linked, unused functions would be lost."""
    is_opencl = source.extension == "cl"
    counted = ctx.actions.declare_file(module.basename + (".counted.ll" if is_opencl else ".counted.bc"), sibling = module)
    ctx.actions.run_shell(
        command = "source " + ctx.file._count_kernels.path if is_opencl else '"$1" -passes=instrprof "$2" -o "$3"',
        arguments = [ctx.file._opt.path, module.path, counted.path],
        inputs = [module, ctx.file._count_kernels],
        tools = [ctx.file._opt],
        outputs = [counted],
        execution_requirements = PINNED,
        mnemonic = "JitInstrument",
        progress_message = "Adding counters to " + source.short_path,
    )
    return counted
