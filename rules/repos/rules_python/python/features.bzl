"""What these Python rules have, for rule sets that ask before they use it."""

features = struct(
    headers_abi3 = True,
    precompile = False,
    py_info_venv_symlinks = False,
    # Like the rules that Bazel once had inside it, these take none of the newer attributes.
    uses_builtin_rules = True,
    version = "",
)
