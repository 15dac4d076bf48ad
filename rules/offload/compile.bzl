"""Compiles CUDA and HIP, in which one source has code for the host and for the device.

clang's driver would do both in one command. Here each chip and the host have an action of their own, so
they run in parallel, each knows the headers that it reads, and a new chip leaves the others' code cached.
"""

load("//rules/cc:features.bzl", "feature_flags")
load("//rules/cc:toolchain.bzl", "include_flags")
load("//rules/general:defaults.bzl", "yield_to")
load("//rules/general:depfile.bzl", "run_clang", "screen_flags")
load("//rules/general:host.bzl", "CLANG_ENV", "pinned_if")
load("//rules/general:paths.bzl", "fit_name")
load("//rules/general:words.bzl", "operand")
load("//rules/opencl:tools.bzl", "scratch_file")
load("//rules/shell:expand.bzl", "expand_words")

visibility("//rules/...")

def derived_file(ctx, source, suffix):
    """Declares a file that is made from `source`. Sources with one base name do not collide."""
    return scratch_file(ctx, fit_name(source.short_path.replace("../", "external/")) + suffix)

def to_cc1(*words):
    """Returns the flags that hand `words` to the compiler proper."""
    return [each for word in words for each in ("-Xclang", word)]

def link_bitcode(files):
    """Returns the flags with which clang copies in what a source needs of `files`, in their order."""
    return [flag for file in files for flag in to_cc1("-mlink-builtin-bitcode", operand(file.path))]

def _compile(ctx, unit, chip, source, output, *, side, flags, options, inputs):
    """`flags` are the rule's own for this side, and `options` the attributes that have the user's."""
    stages = unit.toolchain.stages.languages["c++"]
    targets = ctx.attr.additional_compiler_inputs
    user = screen_flags(ctx, [flag for name in options for flag in expand_words(ctx, name, getattr(ctx.attr, name), targets)])
    chosen = stages.user.kept + user.kept

    # Both sides name a file's static variables after -cuid. clang's own choice depends on the folder.
    both = ["-cuid=%s:%s" % (ctx.label, source.short_path), "--no-offload-new-driver", "--offload-arch=" + chip.arch]
    ours = ["-x", unit.language] + stages.base + chip.context.required_flags.to_list() + unit.flags + both + (["-fgpu-rdc"] if ctx.attr.rdc else []) + flags
    run_clang(
        ctx,
        executable = unit.toolchain.clang,
        arguments = yield_to(ours, chosen) + [include_flags(ctx, chip.context, required = False)] + chosen + [operand(source.path), "-o", output.path],
        inputs = [source] + inputs + ctx.files.additional_compiler_inputs,
        headers = chip.context.headers,
        output = output,
        prune = stages.user.can_prune and user.can_prune,
        past_driver = unit.language == "hip",
        env = CLANG_ENV,
        execution_requirements = pinned_if(stages.user.is_pinned and user.is_pinned),
        mnemonic = unit.mnemonic + side + "Compile",
        progress_message = "Compiling %s for %s" % (source.short_path, chip.arch if side == "Device" else "the host"),
    )

def compile_for_device(ctx, unit, chip, source, output, flags, inputs):
    """Compiles the device's side of `source` for one of `unit.chips`."""
    features = feature_flags(ctx, unit.toolchain)

    # Sanitizers and the like are for the host.
    own = ["--cuda-device-only"] + features.mode + [flag for flag in features.compile if flag.startswith("-W")]

    # As with nvcc and hipcc, it is optimized in every mode. Unoptimized, a kernel may not even fit the chip.
    own += ["-O3"] + (["-ffast-math"] if chip.target.fast_math else [])
    own += [flag for feature in chip.target.features for flag in to_cc1("-target-feature", feature)]
    _compile(ctx, unit, chip, source, output, side = "Device", flags = own + flags, options = ["copts"], inputs = inputs)

def compile_for_host(ctx, unit, source, bundles):
    """Compiles the host's side of `source`, and returns the object. It holds the one file of `bundles`, if any."""
    features = feature_flags(ctx, unit.toolchain)
    flags = ["--cuda-host-only", "-c"] + features.mode + features.compile + unit.toolchain.stages.languages["c++"].code
    flags += [flag for bundle in bundles for flag in to_cc1("-fcuda-include-gpubinary", bundle.path)]
    if ctx.attr.rdc:
        # The device's linker cannot look into bitcode for the host.
        flags.append("-fno-lto")
    output = derived_file(ctx, source, ".o")
    _compile(ctx, unit, unit.chips[0], source, output, side = "Host", flags = flags, options = ["copts", "host_copts"], inputs = bundles)
    return output
