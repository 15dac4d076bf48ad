"""A kept download serves only a request with the id that it was downloaded under."""

CANONICAL_ID_DOC = "A kept copy is used only if it was downloaded under this id. By default the URLs are the id."
DEFAULT_CANONICAL_ID_ENV = "BAZEL_HTTP_RULES_URLS_AS_DEFAULT_CANONICAL_ID"

def get_default_canonical_id(repository_ctx, urls):
    """The id of a download whose rule states none."""
    return "" if repository_ctx.getenv(DEFAULT_CANONICAL_ID_ENV) == "0" else " ".join(urls)
