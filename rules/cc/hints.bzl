"""A provider that rule sets name, and `bazel_features` expects of every recent Bazel."""

CcSharedLibraryHintInfo = provider(
    doc = "Tells Bazel's `cc_shared_library` where to look. pybuild's reads the linker inputs, and needs no hint.",
    fields = ["attributes", "owners"],
)
