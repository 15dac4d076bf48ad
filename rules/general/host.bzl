"""What a step needs of the machine that runs it, as execution requirements. See docs/host.md."""

load("//rules/cc:info.bzl", "CcInfo")

visibility("//rules/...")

# For a step that runs only pinned tools, what they built, and our scripts. All machines share its result, so it
# must give the same bytes on each, and in both sandboxes.
PINNED = {"host-independent": ""}

BY_PROCESSOR = {"depends-on-processor": ""}

# clang makes paths absolute with $PWD. This one is right wherever an action runs, so no output, not even
# a precompiled header or gcov's counters, records the real folder.
CLANG_ENV = {"PWD": "/proc/self/cwd"}

# For Linux, clang reads /etc/os-release where it can, and would choose otherwise on Gentoo, SUSE and Alpine.
COMPILE_ALIKE = ["-faddrsig"]
LINK_ALIKE = ["-Wl,--hash-style=gnu,-z,relro,-z,now"]

# With one of these, clang runs a program that it may find on the host, or takes flags that pybuild cannot see.
_REACHING_OUT = (" @", ",@", " --config", " -fuse-ld=", " --ld-path=", " -B", " -fno-integrated-", " -no-integrated-")

_BEFORE_ABSOLUTE_PATH = (" /", ",/", "=/", ":/", "-B/", "-I/", "-L/", "-R/", "-T/")

def names_absolute_path(flags):
    """Whether one of `flags`, a list of strings, seems to."""
    text = " " + " ".join(flags)
    return "/" in text and any([start in text for start in _BEFORE_ABSOLUTE_PATH])

def pinned_if(condition):
    """Returns the requirements of a step that is pinned only under that condition."""
    return PINNED if condition else {}

def stays_pinned(flags):
    """Whether clang keeps to its own programs, given these flags of the user's."""
    text = " " + " ".join([flag for flag in flags if flag != "-fuse-ld=lld"])
    return not any([start in text for start in _REACHING_OUT])

PinnedToolInfo = provider(doc = "Marks a program that is a link to one of LLVM's or MLIR's.", fields = [])

def is_pinned_tool(target):
    """Whether a program that the user names is LLVM's, MLIR's or a `cc_binary`. A script could use anything."""
    return target.label.repo_name in ("llvm", "mlir") or CcInfo in target or PinnedToolInfo in target

def link_depfile(ctx, output, flags, linker):
    """Declares the depfile of a link whose `flags` may lead it to files of the host. Otherwise returns None.

    `linker` is the one that runs unless they name another. GNU's cannot be asked: before 2.35 they lack the option.
    """
    if not names_absolute_path(flags):
        return None
    linkers = [linker] + [flag for flag in flags if flag.startswith(("-fuse-ld=", "--ld-path="))]
    return ctx.actions.declare_file(output.basename + ".link.d", sibling = output) if linkers[-1].endswith(("lld", "mold")) else None
