"""The control libraries: constants such as __oclc_ISA_version that a device library leaves to the kernel."""

visibility("//rules/...")

# The names that AMD's chips had before they were numbered.
_NUMBERS = {
    "bonaire": "704",
    "carrizo": "801",
    "fiji": "803",
    "hainan": "602",
    "hawaii": "701",
    "iceland": "802",
    "kabini": "703",
    "kaveri": "700",
    "mullins": "703",
    "oland": "602",
    "pitcairn": "601",
    "polaris10": "803",
    "polaris11": "803",
    "stoney": "810",
    "tahiti": "600",
    "tonga": "802",
    "tongapro": "805",
    "verde": "601",
    # A generic chip counts as the oldest of its family.
    "gfx9-generic": "900",
    "gfx9-4-generic": "942",
    "gfx10-1-generic": "1010",
    "gfx10-3-generic": "1030",
    "gfx11-generic": "1100",
    "gfx12-generic": "1200",
    "gfx12-5-generic": "1250",
}

_PER_CHIP = ("oclc_isa_version_", "oclc_wavefrontsize64_")

def chip_number(chip):
    """'90a' for gfx90a:xnack+, '803' for fiji."""
    name = chip.partition(":")[0]
    return _NUMBERS.get(name) or name.removeprefix("gfx")

def llvm_chip_name(chip):
    """What clang writes into bitcode: 'gfx90a' for gfx90a:xnack+, 'gfx803' for fiji."""
    name = chip.partition(":")[0]
    return name if name.startswith("gfx") else "gfx" + chip_number(name)

def isa_version(chip):
    """The value of __oclc_ISA_version: 9010 for gfx90a."""
    # ROCm counts this family as the newest of its first chips.
    number = "1103" if chip.partition(":")[0] == "gfx11-generic" else chip_number(chip)
    if len(number) < 3 or not number[:-2].isdigit() or number[-2:].strip("0123456789abcdef"):
        fail("-mcpu=%s is no AMD chip that kernels can be built for: " % chip +
             "name one such as gfx90a, or a family such as gfx11-generic")
    return int(number[:-2]) * 1000 + int(number[-2], 16) * 100 + int(number[-1], 16)

def libraries_for(device, libraries):
    """The bitcode of `libraries`, in link order.

    Control libraries go last, since any library may read them. Those for other chips are left out.
    """
    matching = []
    if device.arch == "amdgcn":
        matching = [
            "oclc_isa_version_" + chip_number(device.chip),
            "oclc_wavefrontsize64_" + ("on" if device.wave64 else "off"),
        ]
    kept = [each for each in libraries if each.name in matching or not each.name.startswith(_PER_CHIP)]
    return [each.bitcode for each in sorted(kept, key = lambda each: each.name.startswith("oclc_"))]

def chosen_controls(libraries):
    """One target's finished `libraries`, without the controls for which it has several values, as ROCm's folder does."""
    names = [each.name for each in libraries]

    def is_one_of_several(name):
        family = name.rpartition("_")[0] + "_"
        return name.startswith("oclc_") and len([other for other in names if other.startswith(family)]) > 1

    return [each for each in libraries if not is_one_of_several(each.name)]

def default_controls(device, code_object_version, correctly_rounded_sqrt = False, copts = []):
    """OpenCL C that defines every control. It is linked last, so it supplies only what is still missing."""
    relaxed = device.fast_math or "-cl-fast-relaxed-math" in copts
    switches = {
        "correctly_rounded_sqrt32": correctly_rounded_sqrt or "-cl-fp32-correctly-rounded-divide-sqrt" in copts,
        "daz_opt": "-cl-denorms-are-zero" in copts,
        "finite_only_opt": relaxed or "-cl-finite-math-only" in copts,
        "unsafe_math_opt": relaxed or "-cl-unsafe-math-optimizations" in copts,
        "wavefrontsize64": device.wave64,
    }
    numbers = {}
    if device.arch == "amdgcn":
        numbers = {
            "ABI_version": code_object_version * 100,
            "ISA_version": isa_version(device.chip),
            "wavefrontsize_log2": 6 if device.wave64 else 5,
        }
    return "".join(
        ["__constant bool __oclc_%s = %d;\n" % (name, int(on)) for name, on in switches.items()] +
        ["__constant int __oclc_%s = %d;\n" % item for item in numbers.items()],
    )
