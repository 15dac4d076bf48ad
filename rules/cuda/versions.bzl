"""Which clang, CUDA and chips go together."""

visibility("//rules/...")

VersionsInfo = provider(
    doc = "The versions in use.",
    fields = {"cuda": "Such as `(12, 8)`.", "llvm": "Such as 21."},
)

def _cuda_versions(ctx):
    major, minor = ctx.attr.cuda.split(".")[:2]
    return [VersionsInfo(cuda = (int(major), int(minor)), llvm = ctx.attr.llvm)]

cuda_versions = rule(
    implementation = _cuda_versions,
    doc = "Gives the `VersionsInfo` of `@cuda` and `@llvm`.",
    attrs = {"cuda": attr.string(doc = "CUDA's version."), "llvm": attr.int(doc = "LLVM's major version.")},
)

# By major version of CUDA: the first clang whose wrapper fits its headers, and its oldest chip.
_OLDEST_CLANG = {12: 16, 13: 22}
_OLDEST_CHIP = {12: 50, 13: 75}

# The first CUDA and the first clang for each chip that came after sm_90.
_LATER_CHIPS = {
    "90a": ((12, 0), 18),
    "100": ((12, 8), 20),
    "100a": ((12, 8), 20),
    "101": ((12, 8), 20),
    "101a": ((12, 8), 20),
    "120": ((12, 8), 20),
    "120a": ((12, 8), 20),
    "103": ((12, 9), 22),
    "103a": ((12, 9), 22),
    "121": ((12, 9), 22),
    "121a": ((12, 9), 22),
    "88": ((13, 0), 22),
    "110": ((13, 0), 22),
    "110a": ((13, 0), 22),
}
_EARLIER_CHIPS = ["50", "52", "53", "60", "61", "62", "70", "72", "75", "80", "86", "87", "89", "90"]

# CUDA 13 calls it sm_110.
_RENAMED = ["101", "101a"]

# The newest PTX that each CUDA reads, and that each LLVM writes.
_PTX_OF_CUDA = {(12, 0): 80, (12, 1): 81, (12, 2): 82, (12, 3): 83, (12, 4): 84, (12, 5): 85, (12, 8): 87, (12, 9): 88, (13, 0): 90}
_PTX_OF_LLVM = {16: 78, 17: 81, 18: 83, 19: 85, 20: 87, 21: 88, 22: 90}

def _newest(table, version):
    return table[max([known for known in table if known <= version])]

def ptx_version(versions):
    """Returns the newest version of PTX that both know, such as 87."""
    return min(_newest(_PTX_OF_CUDA, versions.cuda), _newest(_PTX_OF_LLVM, versions.llvm))

def check_versions(versions):
    """Fails if this clang cannot use this CUDA."""
    cuda, hint = "CUDA %d.%d" % versions.cuda, "'pybuild toolchain pin --cuda_version=12.8' chooses another CUDA"
    needed = _OLDEST_CLANG.get(versions.cuda[0])
    if not needed:
        fail("cuda_library works with CUDA 12 and 13, and @cuda is %s; %s" % (cuda, hint))
    if versions.llvm < needed:
        fail("%s needs clang %d or later, and @llvm is %d; %s" % (cuda, needed, versions.llvm, hint))

def _supported_chips(versions):
    earlier = [chip for chip in _EARLIER_CHIPS if int(chip) >= _OLDEST_CHIP[versions.cuda[0]]]
    later = [chip for chip, (cuda, llvm) in _LATER_CHIPS.items() if versions.cuda >= cuda and versions.llvm >= llvm]
    return ["sm_" + chip for chip in earlier + later if versions.cuda < (13, 0) or chip not in _RENAMED]

def cuda_arch(versions, target):
    """Returns the chip of a `TargetInfo`, such as `sm_80`, or fails if these versions cannot compile for it."""
    if not target.triple.startswith("nvptx64") or not target.cpu:
        fail("a cuda_library needs NVIDIA chips, as in targets = [\"cuda -arch=sm_80\"] or --target='cuda -arch=sm_80', but has " +
             ("the target '%s'" % " ".join([target.kind, target.cpu]).strip() if target.kind else "no target"))
    supported = _supported_chips(versions)
    if target.cpu not in supported:
        fail("CUDA %d.%d with clang %d cannot compile for %s; its chips are %s" %
             (versions.cuda[0], versions.cuda[1], versions.llvm, target.cpu, ", ".join(supported)))
    return target.cpu
