"""What MODULE.bazel can say of the toolchain. pybuild reads these tags itself, and only the root module's."""

def _llvm(_module_ctx):
    pass

llvm = module_extension(
    implementation = _llvm,
    doc = "Puts an LLVM of your own in the place of `@llvm` and `@mlir`.",
    tag_classes = {"archive": tag_class(
        doc = "An archive of what `ninja install` wrote. The attributes mean what they do in `http_archive`.",
        attrs = {
            "url": attr.string(),
            "urls": attr.string_list(),
            "sha256": attr.string(),
            "integrity": attr.string(),
            "strip_prefix": attr.string(),
            "type": attr.string(),
            "netrc": attr.string(),
            "auth_patterns": attr.string_dict(),
            "canonical_id": attr.string(),
        },
    )},
)
