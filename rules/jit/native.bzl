"""A test's module as a program of its own, in place of `lli`.

The runtimes of the sanitizers and of coverage must be linked in, and they read the program's file.
"""

load("//rules/cc:info.bzl", "CcInfo", "create_library_to_link", "create_linker_input", "create_linking_context")
load("//rules/cc:toolchain.bzl", "link")
load("//rules/general:host.bzl", "COMPILE_ALIKE", "PINNED")
load(":modules.bzl", "cc_infos")

visibility("//rules/...")

# These two check only the functions that ask for it, which those from LLVM IR and MLIR do not.
_ATTRIBUTES = {"address": "sanitize_address", "thread": "sanitize_thread"}

def sanitizer_attributes(sanitizers):
    """Returns the flags with which opt's `forceattrs` marks every function for `sanitizers`."""
    return ["-force-attribute=" + _ATTRIBUTES[name] for name in sanitizers if name in _ATTRIBUTES]

def _compile(ctx, toolchain, module, flags):
    output = ctx.actions.declare_file(module.basename + ".o", sibling = module)
    ctx.actions.run(
        executable = toolchain.clang,
        arguments = ["--no-default-config", "--target=" + toolchain.triple, "-fPIC", "-Wno-override-module"] +
                    COMPILE_ALIKE + flags + ["-c", "-x", "ir", module.path, "-o", output.path],
        inputs = [module],
        outputs = [output],
        execution_requirements = PINNED,
        mnemonic = "JitCodegen",
        progress_message = "Generating code for " + module.short_path,
    )
    return output

def native_program(ctx, toolchain, program, *, module, driver, libraries, sanitizers, opt_level):
    """Links `module` with `driver`, the C++ `deps` and the shared `libraries`. Returns what the program loads."""
    sanitize = ["-fsanitize=" + ",".join(sanitizers)] if sanitizers else []
    objects = [_compile(ctx, toolchain, module, sanitize + ["-O%d" % opt_level]), _compile(ctx, toolchain, driver, [])]
    shared = create_linker_input(
        owner = ctx.label,
        libraries = [create_library_to_link(dynamic_library = library) for library in libraries],
    )
    deps = cc_infos(ctx) + [CcInfo(linking_context = create_linking_context(linker_inputs = depset([shared])))]

    # The harness reads the module with the libLLVM that lli would have loaded.
    llvm = ["-L%s/lib" % toolchain.clang.owner.workspace_root, "-lLLVM"]
    return link(ctx, toolchain, program, objects, deps, linkopts = ["-Wl,--wrap=main"] + sanitize + llvm)
