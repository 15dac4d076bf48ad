"""Lets a user's flag beat those defaults of a rule that a later flag does not override."""

visibility("//rules/...")

def _is_overridden(option, value, flags):
    """Whether the driver's `flags` say otherwise than the front end's `option`."""
    if option == "-target-feature":
        return "-m" + value[1:] in flags or "-mno-" + value[1:] in flags
    if option == "-finclude-default-header":
        return "-cl-no-stdinc" in flags
    if option == "-cl-ext=+cl_khr_fp64":
        return any([flag.startswith("-cl-ext=") and ("-cl_khr_fp64" in flag or "-all" in flag) for flag in flags])
    if option == "-target-cpu":
        return _has(flags, ("-march=", "-mcpu="))
    if option.startswith("-mcode-object-version="):
        return _has(flags, "-mcode-object-version=")
    return False

def _has(flags, prefixes):
    return any([flag.startswith(prefixes) for flag in flags])

def yield_to(defaults, flags):
    """Returns `defaults` without those that would win over one of `flags`, though these follow them.

    Clang's driver puts what `-Xclang` passes after all that it derives from its own options.

    Args:
      defaults: A rule's flags for clang.
      flags: The user's flags.
    """
    if not flags:
        return defaults
    flags = [flag for flag in flags if type(flag) == "string"]
    overridden = []
    if _has(flags, "--sysroot"):
        overridden += ["-ffreestanding", "-nostdlibinc"]
    if _has(flags, ("-std=", "--std=")):
        overridden.append("-cl-std=CL2.0")
    if _has(flags, ("-fno-integrated-as", "-no-integrated-as")):
        overridden.append("-faddrsig")
    if "-Xclang" not in defaults:
        return [flag for flag in defaults if flag not in overridden] if overridden else defaults

    kept, skip = [], 0
    for index, flag in enumerate(defaults):
        if flag == "-Xclang" and not skip:
            option = defaults[index + 1]
            has_value = option in ("-target-cpu", "-target-feature")
            if _is_overridden(option, defaults[index + 3] if has_value else "", flags):
                skip = 4 if has_value else 2
        if skip:
            skip -= 1
        elif flag not in overridden:
            kept.append(flag)
    return kept

def last_value(flags, prefix):
    """Returns what follows `prefix` in the last of `flags` that starts with it, or None."""
    values = [flag[len(prefix):] for flag in flags if flag.startswith(prefix)]
    return values[-1] if values else None
