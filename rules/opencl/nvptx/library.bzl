"""OpenCL's built-in functions for NVIDIA's chips. No option of the user's reaches them, so they are compiled once."""

load("//rules/general:host.bzl", "CLANG_ENV", "PINNED")
load("//rules/general:words.bzl", "operand")
load("//rules/opencl:device.bzl", "NVPTX_EXTENSIONS", "NVPTX_FLAGS")
load("//rules/opencl:tools.bzl", "llvm_program", "scratch_file")

visibility("private")

# Of thousands of functions a kernel takes a few, and those are optimized with it.
_FLAGS = ["-no-canonical-prefixes", "-nostdlibinc", "--target=nvptx64-nvidia-cuda", "-O2", "-Xclang", "-disable-llvm-passes"] + NVPTX_FLAGS
_LANGUAGES = {"c": ["-ffreestanding"], "cl": ["-cl-std=CL2.0", "-cl-no-stdinc"] + NVPTX_EXTENSIONS}

def _compile(ctx, source):
    output = scratch_file(ctx, source.basename + ".bc")
    ctx.actions.run(
        executable = ctx.executable._clang,
        arguments = _FLAGS + _LANGUAGES[source.extension] + ["-emit-llvm", "-c", operand(source.path), "-o", output.path],
        inputs = [source] + ctx.files.hdrs,
        outputs = [output],
        env = CLANG_ENV,
        execution_requirements = PINNED,
        mnemonic = "OpenClBuiltins",
        progress_message = "Compiling built-in functions for NVIDIA: " + source.basename,
    )
    return output

def _nvptx_builtins(ctx):
    return [DefaultInfo(files = depset([_compile(ctx, source) for source in ctx.files.srcs]))]

nvptx_builtins = rule(
    doc = "A bitcode file for each source.",
    implementation = _nvptx_builtins,
    attrs = {
        "srcs": attr.label_list(doc = "OpenCL C and C.", allow_files = [".c", ".cl"]),
        "hdrs": attr.label_list(doc = "What they include.", allow_files = [".h"]),
        "_clang": llvm_program("clang"),
    },
)
