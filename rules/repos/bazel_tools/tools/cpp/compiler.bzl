"""The compiler's name, for `flag_values` in a `config_setting`."""

def _compiler_name(ctx):
    if ctx.build_setting_value != "clang":
        fail("the C++ compiler is always clang")
    return []

compiler_name = rule(
    doc = "A setting that holds the name of the C++ compiler.",
    implementation = _compiler_name,
    build_setting = config.string(),
)
