"""What a rule knows of a typed target."""

TargetInfo = provider(
    doc = "A typed target. `@pybuild//rules/target:current` gives the one that is being built for.",
    fields = {
        "kind": "The name of its kind, or None when no target is given.",
        "kind_attrs": "The `attrs` of its kind.",
        "tag": "Its tag, if this comes from a `target` rule. A configuration has none.",
        "keys": "Its own keys, then its `device`, then the kind's default keys, each once.",
        "options": "A dict of its options but `host`, defaults included. A nested target is a dict.",
        "host": "The TargetInfo of its host, or None.",
        "triple": "`mtriple`, or else the kind's `llvm_triple`. Empty for the host's own.",
        "cpu": "`mcpu`, or else `arch`. Empty when neither is set.",
        "features": "`mattr`: a list such as `[\"+avx2\", \"-fma\"]`.",
        "fast_math": "Whether `fast-math` is on.",
        "json": "Text that is equal for equal targets, and that a transition can set. Empty for no target.",
    },
)

TargetKindInfo = provider(
    doc = "A kind of typed target.",
    fields = {
        "name": "Its name.",
        "attrs": "Facts about the kind itself.",
        "default_keys": "The keys that all its targets have.",
    },
)

def _triple(written):
    # TVM keeps the suffix of AMD's retired HCC compiler, which clang refuses.
    return written.removesuffix("-hcc") if written.startswith("amdgcn-") else written

def _info(flat, tag, host):
    kind_attrs = flat.get("_kind", {})
    return TargetInfo(
        kind = flat.get("kind"),
        kind_attrs = kind_attrs,
        tag = tag,
        keys = flat.get("keys", []),
        options = {name: value for name, value in flat.items() if name not in ("kind", "_kind", "keys", "host")},
        host = host,
        triple = _triple(flat.get("mtriple") or kind_attrs.get("llvm_triple", "")),
        cpu = flat.get("mcpu") or flat.get("arch", ""),
        features = flat.get("mattr", []),
        fast_math = flat.get("fast-math", False),
        json = json.encode(flat) if flat else "",
    )

def target_info(value, tag = ""):
    """Makes a TargetInfo.

    Args:
      value: what a transition reads from `//command_line_option:target`, or a target nested in `options`.
      tag: its tag.
    """
    flat = value if type(value) == "dict" else json.decode(value or "{}")
    return _info(flat, tag, _info(flat["host"], "", None) if "host" in flat else None)
