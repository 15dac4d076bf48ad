"""Links a kernel with its libraries, finished bitcode, the built-in functions and the control constants."""

load("//rules/general:paths.bzl", "shared_name")
load("//rules/general:words.bzl", "operand")
load(":builtins.bzl", "builtins_for")
load(":compile.bzl", "ANY_CODE_OBJECT", "compile_generated", "user_flags")
load(":control.bzl", "default_controls", "libraries_for", "llvm_chip_name")
load(":modules.bzl", "LINK_ATTRS", "PASS_ATTRS", "link_needed")
load(":tools.bzl", "llvm_program", "run_script", "scratch_file", "script")

visibility("//rules/...")

KERNEL_LINK_ATTRS = LINK_ATTRS | PASS_ATTRS | {
    "_edit_ir": script("edit_ir.awk"),
    "_fit_for_ptx": script("fit_for_ptx.sh"),
    "_keep_kernels": script("keep_kernels.sh"),
    "_link_kernel": script("link_kernel.sh"),
    "_llvm_nm": llvm_program("llvm-nm"),
    "_printf": script("printf.sh"),
    "_symbols": script("symbols.sh"),
}

def keep_kernels(ctx, device, bitcode):
    """A copy of `bitcode` whose kernels a link does not drop, though it be a finished library."""
    output = scratch_file(ctx, device.folder + bitcode.path + ".kept")
    run_script(
        ctx,
        ctx.file._keep_kernels,
        [ctx.file._opt, device.arch, bitcode, output],
        tools = [ctx.file._opt],
        inputs = [bitcode],
        outputs = [output],
        mnemonic = "OpenClKernels",
        progress_message = "Finding the kernels in " + bitcode.short_path,
    )
    return output

def link_libraries(ctx, device, kernel, libraries, builtins, code_object, has_other_archs, symbol_lists):
    """Registers the link, for a rule that has KERNEL_LINK_ATTRS.

    Args:
      ctx: the rule's context.
      device: what the kernel is for.
      kernel: its bitcode.
      libraries: a list of those in its OpenClInfo.
      builtins: the files that are offered for the built-in functions.
      code_object: the version of AMD's format.
      has_other_archs: whether a finished file may be meant for another of the rule's targets.
      symbol_lists: a dict that starts empty, and that all of a rule's calls share.

    Returns:
      A struct: the linked `module`, and a `hint` for the error about a built-in function that is left undefined.
    """
    output = scratch_file(ctx, device.folder + "linked")
    text = default_controls(device, code_object, copts = user_flags(ctx))
    defaults = compile_generated(ctx, device, "controls", text, ANY_CODE_OBJECT if device.arch == "amdgcn" else [])
    controls = libraries_for(device, [each for each in libraries if each.name.startswith("oclc_")])
    others = [each for each in libraries if not each.name.startswith("oclc_")]
    built = [each.bitcode for each in others if not getattr(each, "finished", False)]
    finished = [each.bitcode for each in others if getattr(each, "finished", False)]
    chosen = builtins_for(device, builtins, finished + built)
    if not finished and not chosen.files and device.arch not in ("amdgcn", "nvptx"):
        return struct(module = link_needed(ctx, kernel, built + controls + [defaults], output), hint = chosen.hint)

    # A finished file may define a control constant, and then beats the default.
    pool = {file: "finished" for file in finished}
    for file in chosen.files + ([defaults] if finished else []):
        pool.setdefault(file, "builtin")
    symbol_lists.update({file: _symbols(ctx, file) for file in pool if file not in symbol_lists})
    files = [("kernel", kernel)] + [("library", file) for file in built]
    files += [("control", file) for file in controls + ([] if finished else [defaults])]
    files += [pair for file, kind in pool.items() for pair in [(kind, file), ("symbols", symbol_lists[file])]]
    tools = {"edit": ctx.file._edit_ir, "link": ctx.file._llvm_link, "nm": ctx.file._llvm_nm, "opt": ctx.file._opt}
    tools |= {"printf_script": ctx.file._printf, "ptx_script": ctx.file._fit_for_ptx}
    facts = {
        "arch": device.triple.partition("-")[0] or "x86_64",
        "chip": llvm_chip_name(device.chip) if device.arch == "amdgcn" else "",
        "code_object": code_object * 100,
        "features": ",".join(_features(device, user_flags(ctx))),
        "refit": "yes" if built and "-mwavefrontsize64" in device.flags else "",
        "other_archs": "yes" if has_other_archs else "",
    }
    run_script(
        ctx,
        ctx.file._link_kernel,
        ["%s=%s" % fact for fact in facts.items()] +
        ["%s=%s" % (name, operand(file.path)) for name, file in tools.items() + files + [("output", output)]],
        tools = tools.values(),
        inputs = [file for _, file in files],
        outputs = [output],
        mnemonic = "LlvmInternalize",
        progress_message = "Linking the libraries of %{label} for " + (device.chip or device.arch),
    )
    return struct(module = output, hint = chosen.hint)

def _features(device, copts):
    """Those of an AMD kernel that its chip alone does not imply."""
    wavefront = "+wavefrontsize64" if device.wave64 else "+wavefrontsize32"
    switches = ["+" + name for name in ("cumode", "tgsplit") if "-m" + name in copts]
    return [wavefront] + [feature for feature in device.features if "wavefrontsize" not in feature] + switches

def _symbols(ctx, bitcode):
    """Every kernel that links this file registers this same action, so a large library is read once."""
    output = ctx.actions.declare_shareable_artifact("_opencl/%s.symbols" % shared_name(ctx, bitcode.path))
    tools = [ctx.file._llvm_link, ctx.file._llvm_nm]
    run_script(
        ctx,
        ctx.file._symbols,
        tools + [bitcode, output],
        tools = tools,
        inputs = [bitcode],
        outputs = [output],
        mnemonic = "LlvmSymbols",
        progress_message = "Listing the symbols of " + bitcode.short_path,
    )
    return output
