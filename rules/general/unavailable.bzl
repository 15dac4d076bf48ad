"""Rules that pybuild lacks. A BUILD file that has one of them loads, and only that target fails."""

_KEPT = ("tags", "target_compatible_with", "testonly", "visibility")

def _fail(ctx):
    fail("pybuild has no %s" % ctx.attr.kind + (": %s" % ctx.attr.advice if ctx.attr.advice else ""))

_unavailable = rule(implementation = _fail, attrs = {"kind": attr.string(), "advice": attr.string()})

def stand_in(kind, advice = ""):
    """Returns a macro that takes the place of the rule `kind`."""

    def declare(name, **attributes):
        kept = {key: attributes[key] for key in _KEPT if key in attributes}
        _unavailable(name = name, kind = kind, advice = advice, **kept)

    return declare

def _stand_in_for_protobuf(kind):
    return stand_in(kind, 'use that of protobuf, by load("@protobuf//bazel:%s.bzl", "%s")' % (kind, kind))

cc_proto_library = _stand_in_for_protobuf("cc_proto_library")
objc_library = stand_in("objc_library")
proto_library = _stand_in_for_protobuf("proto_library")
