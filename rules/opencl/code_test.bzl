"""Tests of the code that is generated for kernels."""

load("//rules/general:coverage.bzl", "coverage_providers")
load("//rules/general:host.bzl", "PINNED")
load("//rules/general:words.bzl", "quote")
load(":code.bzl", "KERNEL_ATTRS", "generate_code", "linked_kernels")
load(":control.bzl", "chip_number", "isa_version")
load(":tools.bzl", "llvm_program", "scratch_file", "script")

visibility("//rules/...")

_NAMES = {"assembly": "assembly", "disassembly": "disassembly", "llvm": "LLVM IR"}

# Their code is text already.
_TEXT_EXTENSIONS = {"nvptx": "ptx", "spirv": "spvasm"}

def _chip_names(device):
    """What a BUILD file may call the device's chip: fiji is gfx803 too."""
    name = device.chip.partition(":")[0]
    has_number = device.arch == "amdgcn" and not name.endswith("-generic")
    return [device.chip or device.arch, name] + (["gfx" + chip_number(name)] if has_number else [])

def _default_prefixes(device):
    prefixes = ["CHECK", device.arch]
    if device.arch == "amdgcn":
        prefixes += ["gfx" + chip_number(device.chip), "wave64" if device.wave64 else "wave32"]
        prefixes += [name for name in _chip_names(device) if name.endswith("-generic")]
    elif device.chip:
        prefixes.append(device.chip.replace(".", "_"))
    return [prefix.upper() for prefix in prefixes]

def _has_own_prefixes(ctx):
    return bool(ctx.attr.check_prefixes or ctx.attr.chip_check_prefixes)

def _prefixes(ctx, device):
    if _has_own_prefixes(ctx):
        by_chip = ctx.attr.chip_check_prefixes
        prefixes = ctx.attr.check_prefixes + [prefix for name in _chip_names(device) for prefix in by_chip.get(name, [])]
        if not prefixes:
            fail("chip_check_prefixes has nothing for %s, and there are no check_prefixes" % (device.chip or device.arch))
    else:
        prefixes = _default_prefixes(device)
    return ",".join({prefix: None for prefix in prefixes})

def _check_attributes(ctx, devices):
    for name in ("check_prefixes", "chip_check_prefixes", "filecheck_options"):
        if getattr(ctx.attr, name) and not ctx.file.check:
            fail("`%s` needs a `check`" % name)

    # Without `targets`, the other chips may be those of another --target.
    known = [name for device in devices for name in _chip_names(device)]
    for chip in ctx.attr.chip_check_prefixes if ctx.attr.targets else []:
        if chip not in known:
            fail("chip_check_prefixes: '%s' is not the chip of any of `targets`" % chip)

def _what_to_emit(ctx, device):
    if device.arch == "spir" and ctx.attr.emit != "llvm":
        fail("SPIR has no machine code to disassemble; its LLVM IR can be checked with emit = \"llvm\"")
    is_unreadable = device.arch == "amdgcn" and isa_version(device.chip) < 8000
    if is_unreadable and ctx.attr.emit == "disassembly":
        fail("LLVM cannot disassemble code for %s; use emit = \"assembly\"" % device.chip)
    return ctx.attr.emit or ("assembly" if is_unreadable else "disassembly")

def _files_to_check(ctx, kernel, emit):
    """Returns the file that is matched, and the one that is searched for undefined symbols, if any."""
    device = kernel.device

    def generate(extension):
        return generate_code(ctx, kernel, scratch_file(ctx, device.folder + "code." + extension))

    code = None if device.arch == "spir" else generate(_TEXT_EXTENSIONS.get(device.arch, "o"))
    if emit == "llvm":
        return generate("ll"), code
    return generate("s") if emit == "assembly" and device.arch not in _TEXT_EXTENSIONS else code, code

def _word(file):
    return quote("./" + file.short_path if file else "")

def _clang_opencl_test_impl(ctx):
    kernels = linked_kernels(ctx)
    _check_attributes(ctx, [kernel.device for kernel in kernels])

    # Of the rule's prefixes a file uses a few. One of the user's that it does not use may be misspelled.
    options = ctx.attr.filecheck_options + ([] if _has_own_prefixes(ctx) else ["--allow-unused-prefixes"])
    if not any([option.lstrip("-").startswith("dump-input") for option in options]):
        options.append("--dump-input=never")
    files = [ctx.file._script, ctx.file._undefined, ctx.file._llvm_nm, ctx.file._llvm_objdump, ctx.file._filecheck, ctx.file.check]
    lines = [
        "#!/bin/bash",
        "nm=%s objdump=%s patterns=%s" % (_word(ctx.file._llvm_nm), _word(ctx.file._llvm_objdump), _word(ctx.file.check)),
        "filecheck=(%s)" % " ".join([_word(ctx.file._filecheck)] + [quote(option) for option in options]),
        "source " + _word(ctx.file._undefined),
        "source " + _word(ctx.file._script),
    ]
    for kernel in kernels:
        device = kernel.device
        emit = _what_to_emit(ctx, device)
        shown, code = _files_to_check(ctx, kernel, emit)
        files += [shown, code, kernel.module]
        words = [quote(device.chip or device.arch), quote(_NAMES[emit]), _word(shown), quote(_prefixes(ctx, device))]
        words += [_word(code), _word(kernel.module), quote(kernel.hint)]
        lines.append("check_code " + " ".join(words))

    launcher = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.write(launcher, "\n".join(lines) + "\nexit $status\n", is_executable = True)
    return [
        DefaultInfo(executable = launcher, runfiles = ctx.runfiles([file for file in files if file])),
        testing.ExecutionInfo(PINNED),
    ] + coverage_providers(ctx, ["srcs"])

clang_opencl_test = rule(
    doc = """Compiles kernels as `clang_opencl_code` does, and shows their disassembly, assembly or LLVM IR.

It fails if a symbol is left undefined, or if the text does not match `check`.""",
    implementation = _clang_opencl_test_impl,
    attrs = KERNEL_ATTRS | {
        "check": attr.label(
            doc = """A file of FileCheck patterns, often the kernel's source. Unless you give your own, the prefixes are
CHECK, the architecture (AMDGCN, NVPTX, SPIRV), the chip (GFX803, SM_80), and on AMD WAVE32 or WAVE64.""",
            allow_single_file = True,
        ),
        "check_prefixes": attr.string_list(doc = "Your own prefixes, for every chip."),
        "chip_check_prefixes": attr.string_list_dict(doc = "More of your own, by chip."),
        "emit": attr.string(
            doc = """What is checked: the object's `disassembly`, clang's `assembly`, or the optimized `llvm` IR. By
default the first, or the second for a chip before gfx8, which LLVM cannot disassemble.""",
            values = [""] + _NAMES.keys(),
        ),
        "filecheck_options": attr.string_list(doc = "Options for FileCheck, such as `--enable-var-scope`."),
        "_filecheck": llvm_program("FileCheck"),
        "_llvm_objdump": llvm_program("llvm-objdump"),
        "_script": script("code_test.sh"),
    },
    fragments = ["cpp"],
    test = True,
)
