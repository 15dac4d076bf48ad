"""`--fast_recompile`: a source that is being edited is compiled from a precompiled header of its leading includes."""

visibility("//rules/...")

# What the preprocessor skips in a precompiled header is missing from a map of coverage.
_COVERAGE = ("-fcoverage-mapping", "--coverage", "-coverage", "-ftest-coverage")

# These match the paths of headers, which a precompiled header spells otherwise.
_BY_PATH = (
    "-fsanitize-ignorelist",
    "-fsanitize-blacklist",
    "-fsanitize-system-ignorelist",
    "-fsanitize-coverage-allowlist",
    "-fsanitize-coverage-ignorelist",
    "-fprofile-list",
    "-fxray-attr-list",
    "--warning-suppression-mappings",
)

# These would silence the warnings by which shortcut.sh notices a template that is instantiated too early.
_NO_WARNINGS = ("-w", "--no-warnings")

# With these, a macro that the source defines must be seen by the compile that could use it.
_UNUSED_MACROS = ("unused-macros", "-Weverything")

def shortcut_for(ctx, toolchain, source, flags, lists_reads):
    """Returns the `shortcut` of a C++ compile that has `flags` and ends as shortcut.sh expects, or None."""
    if "=" in source.path:
        ctx.warn("--fast_recompile has no effect on sources with '=' in their path")
        return None
    if not lists_reads:
        ctx.warn("--fast_recompile has no effect on sources with a flag that may hide what they read")
        return None
    if any([flag in _COVERAGE for flag in flags]):
        ctx.warn("--fast_recompile has no effect on sources whose coverage is measured")
        return None
    if any([flag.startswith(_BY_PATH) for flag in flags]):
        ctx.warn("--fast_recompile has no effect on sources with a list of paths, such as a sanitizer's ignore list")
        return None
    if any([flag in _NO_WARNINGS for flag in flags]):
        ctx.warn("--fast_recompile has no effect on sources that are compiled with -w")
        return None
    return ["/bin/bash"] + toolchain.shortcut + ["0" if any([flag.endswith(_UNUSED_MACROS) for flag in flags]) else "1"]
