"""Declares typed targets and their kinds."""

load(":rules.bzl", _target = "target", _target_kind = "target_kind")

visibility("//rules/...")

def _require(what, value, *types):
    if type(value) not in types:
        fail("%s must be a %s, but got %r (%s)" % (what, " or a ".join(types), value, type(value)))
    return value

def _text_if_label(value):
    return str(value) if type(value) == "Label" else value

def _encode_spec(what, spec):
    if type(_require(what, spec, "dict", "string", "Label")) == "dict":
        return json.encode({name: _text_if_label(value) for name, value in spec.items()})
    return json.encode(_text_if_label(spec))

def target(name, spec, tag = "", host = None, **kwargs):
    """Declares a typed target, for `--target` and for a rule's `targets`.

    Args:
      name: the name in its label.
      spec: a dict such as `{"kind": "rocm", "mcpu": "gfx90a"}`, the string form such as
        `"rocm -mcpu=gfx90a"`, or the label or tag of another target.
      tag: a short name such as `amd/gfx90a`. It works once `register_targets` covers this target.
      host: the target of the code that drives the device, in any form that `spec` may have.
      **kwargs: the attributes that every rule has, such as `visibility`.
    """
    tag = _require("tag", tag or (spec.get("tag", "") if type(spec) == "dict" else ""), "string")
    if tag and (tag.split() != [tag] or tag[0] in ":/@{"):
        fail("the tag %r must be one word that does not start as a label or JSON does" % tag)
    _target(
        name = name,
        own_label = str(native.package_relative_label(name)),
        spec = _encode_spec("spec", spec),
        host = "" if host == None else _encode_spec("host", host),
        tag = tag,
        **kwargs
    )

def target_option(type, default = None, doc = "", values = [], default_by_mcpu = {}):
    """Describes one option of a `target_kind`.

    Args:
      type: `bool`, `int`, `string`, `target`, `array<T>` or `map<string, T>`.
      default: its value in a target that does not set it. With None, such a target lacks the option.
      doc: what it means.
      values: if not empty, the only values allowed.
      default_by_mcpu: other defaults, each under a pattern for `mcpu` such as `gfx1*`.
    """
    return struct(type = type, default = _text_if_label(default), doc = doc, values = values, default_by_mcpu = default_by_mcpu)

def target_kind(name, options = {}, default_keys = [], attrs = {}, doc = "", **kwargs):
    """Declares a kind of typed target. Targets can use it once `register_targets` covers it.

    Args:
      name: the kind's name.
      options: each option's type, such as `"array<string>"`, or its `target_option`, by name.
      default_keys: the keys that all its targets have.
      attrs: facts about the kind itself, which rules read as `TargetInfo.kind_attrs`. With `llvm_triple`
        among them, LLVM compiles for the kind, and checks its `mtriple`, `mcpu` and `mattr`.
      doc: what it is for.
      **kwargs: the attributes that every rule has, such as `visibility`.
    """
    _target_kind(
        name = name,
        own_label = str(native.package_relative_label(name)),
        options = json.encode(_require("options", options, "dict")),
        default_keys = _require("default_keys", default_keys, "list"),
        attrs = json.encode(_require("attrs", attrs, "dict")),
        doc = _require("doc", doc, "string"),
        **kwargs
    )
