"""Bazel can keep downloads apart by an id. pybuild's cache knows a download by its checksum alone."""

CANONICAL_ID_DOC = "Accepted for Bazel's sake. It has no effect."
DEFAULT_CANONICAL_ID_ENV = "BAZEL_HTTP_RULES_URLS_AS_DEFAULT_CANONICAL_ID"

def get_default_canonical_id(repository_ctx, urls):
    """The id of a download whose rule states none."""
    return " ".join(urls)
