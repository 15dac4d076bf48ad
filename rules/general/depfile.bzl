"""Runs clang with a depfile that no flag of the user's can narrow or redirect.

    flags = screen_flags(ctx, ctx.fragments.cpp.copts + ctx.attr.copts)
    run_clang(
        ctx,
        executable = clang,
        arguments = own_flags + flags.kept + ["-c", source.path, "-o", output.path],
        inputs = [source],
        headers = headers,
        output = output,
        prune = flags.can_prune,
    )
"""

load(":host.bzl", "stays_pinned")

# These ask for the depfile that is written anyway.
_SAME_AS_OURS = ("-MD", "--write-dependencies")
_SWITCHES = (
    "-M",
    "-MG",
    "-MM",
    "-MMD",
    "-MP",
    "-MV",
    "--dependencies",
    "--print-missing-file-dependencies",
    "--user-dependencies",
    "--write-user-dependencies",
)
_WITH_VALUE = ("-MF", "-MQ", "-MT")

# With one of these, clang may read a file that its depfile leaves out, or write no depfile, or write it twice.
_HIDES_READS = (
    "@",
    "--config",
    "--driver-mode",
    "--offload",
    "--save-temps",
    "-Xarch_",
    "-Xclang=",
    "-fcxx-modules",
    "-fimplicit-module",
    "-fmodule",
    "-fopenmp-targets",
    "-fpass-plugin",
    "-fplugin",
    "-fprebuilt-module",
    "-fprofile-instr-use",
    "-fprofile-list",
    "-fprofile-sample-use",
    "-fprofile-use",
    "-frewrite-",
    "-fsycl",
    "-include-pch",
    "-ivfsoverlay",
    "-no-integrated-cpp",
    "-save-temps",
    "-vfsoverlay",
    "--vfsoverlay",
    "-working-directory",
)

# The same, among the options that go past the driver.
_FRONT_END_HIDES_READS = _HIDES_READS + (
    "-M",
    "-add-plugin",
    "-ast-merge",
    "-chain-include",
    "-dependency-",
    "-load",
    "-mlink-",
    "-module-",
    "-plugin",
    "-remap-file",
    "-sys-header-deps",
)
_TO_FRONT_END = ("-Xclang", "-Xpreprocessor")
_TO_OTHER_TOOLS = ("-Xassembler", "-Xlinker", "-mllvm")

# With one of these, a compile may start with files that its source does not name.
INCLUDING = ("-include", "--include", "-imacros", "--imacros", "-Wp,")

# Each is compiled in one pass, which writes the depfile.
_PLAIN_LANGUAGES = ("c", "c++", "cl", "clcpp", "objective-c", "objective-c++", "assembler-with-cpp")

_NOTEWORTHY = _HIDES_READS + ("-M", "-Wp,", "-X", "-mllvm", "-x", "--", "-B", "-fno-integrated-", "-no-integrated-")

def _split_depfile_options(words, with_value):
    """Returns the `words` that are not depfile options, and those options as text."""
    kept, dropped, previous = [], [], None
    for word in words:
        if previous in with_value:
            dropped[-1] += " " + word
            previous = None
        elif previous in _TO_FRONT_END or previous in _TO_OTHER_TOOLS:
            kept.append(word)
            previous = None
        else:
            is_depfile_option = word in _SAME_AS_OURS or word in _SWITCHES or word.startswith(_WITH_VALUE)
            (dropped if is_depfile_option else kept).append(word)
            previous = word
    return kept, [option for option in dropped if option not in _SAME_AS_OURS]

def _hides_reads(previous, flag):
    if previous in _TO_FRONT_END:
        return flag.startswith(_FRONT_END_HIDES_READS)
    if previous in _TO_OTHER_TOOLS:
        return flag.startswith("@")
    if previous in ("-x", "--language"):
        return flag not in _PLAIN_LANGUAGES
    if flag.startswith(("-x", "--language=")):
        return flag.removeprefix("-x").removeprefix("--language=") not in _PLAIN_LANGUAGES + ("",)
    if flag.startswith("-Wp,"):
        return any([word.startswith(_FRONT_END_HIDES_READS) for word in flag.split(",")[1:]])
    return flag.startswith(_HIDES_READS)

def screen_flags(ctx, flags):
    """Takes the options about depfiles out of a user's flags, and warns of those that would have had an effect.

    Args:
      ctx: The rule's context.
      flags: A list of strings. An `Args` among them is kept, and cannot be vouched for.

    Returns:
      A struct: the flags that are `kept`; whether a depfile `can_prune` the inputs of a compile that has them; and
      whether the pinned clang `is_pinned` with them, in that it uses nothing of the host that the depfile leaves out.
    """
    if not [flag for flag in flags if type(flag) != "string" or flag.startswith(_NOTEWORTHY)]:
        return struct(kept = flags, can_prune = True, is_pinned = True)
    others = [index for index, flag in enumerate(flags) if type(flag) != "string"]
    if not others:
        return _screen_words(ctx, flags)
    kept = []
    for start, end in zip([-1] + others, others + [len(flags)]):
        kept += _screen_words(ctx, flags[start + 1:end]).kept + flags[end:end + 1]
    return struct(kept = kept, can_prune = False, is_pinned = False)

def _screen_words(ctx, flags):
    remaining, dropped = _split_depfile_options(flags, _WITH_VALUE)
    kept = []
    for flag in remaining:
        if flag.startswith("-Wp,"):
            # For the preprocessor, these two take the name of the file.
            words, options = _split_depfile_options(flag.split(",")[1:], _WITH_VALUE + ("-MD", "-MMD"))
            dropped += ["-Wp," + option.replace(" ", ",") for option in options]
            kept += [",".join(["-Wp"] + words)] if words else []
        else:
            kept.append(flag)
    for option in dropped:
        ctx.warn("the compiler flag '%s' is left out: pybuild has the compiler write a depfile of its own" % option)
    can_prune = not any([_hides_reads(*pair) for pair in zip([""] + kept, kept)])
    return struct(kept = kept, can_prune = can_prune, is_pinned = can_prune and stays_pinned(kept))

def run_clang(ctx, *, arguments, output, headers, prune, past_driver = False, **action):
    """Registers a compile. With `prune`, only those `headers` that it reads can make it run again.

    Args:
      ctx: The rule's context.
      arguments: The whole command line but for the depfile. The user's flags in it come from `screen_flags`.
      output: The File that the command writes.
      headers: A depset of the files that it may include.
      prune: The `can_prune` of those flags.
      past_driver: Whether to ask the front end itself. For the device's side of HIP, the driver does not.
      **action: More arguments for `ctx.actions.run`, such as `executable` and `inputs`.
    """
    depfile = ctx.actions.declare_file(output.basename + ".d", sibling = output) if prune else None
    if prune and past_driver:
        asked = ["-dependency-file", depfile.path, "-MT", "output", "-sys-header-deps"]
        arguments = arguments + [each for word in asked for each in ("-Xclang", word)]
    elif prune:
        arguments = arguments + ["-MD", "-MF", depfile.path]
    ctx.actions.run(
        arguments = arguments,
        outputs = [output, depfile] if prune else [output],
        depfile = depfile,
        depfile_inputs = headers,
        depfile_attribute = "hdrs",
        **action
    )
