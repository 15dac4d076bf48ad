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

def isa_version(chip):
    """The value of __oclc_ISA_version: 9010 for gfx90a."""
    number = chip_number(chip)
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

def default_controls(device, code_object_version, correctly_rounded_sqrt = False, flush_subnormals = False):
    """OpenCL C that defines every control. It is linked last, so it supplies only what is still missing."""
    switches = {
        "correctly_rounded_sqrt32": correctly_rounded_sqrt,
        "daz_opt": flush_subnormals,
        "finite_only_opt": device.fast_math,
        "unsafe_math_opt": device.fast_math,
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
