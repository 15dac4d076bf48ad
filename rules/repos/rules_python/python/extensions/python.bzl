"""`python.toolchain`. pybuild reads the tags itself; this only serves `use_repo(python, "python_3_11")`."""

load("@pybuild//rules/packages:repositories.bzl", "python_repository")

def _python(module_ctx):
    versions = [tag.python_version for module in module_ctx.modules for tag in module.tags.toolchain]
    for name, minor in {version.replace(".", "_"): version.split(".")[:2] for version in versions}.items():
        python_repository(name = "python_" + name, what = "python_" + "_".join(minor))

python = module_extension(
    implementation = _python,
    tag_classes = {
        "toolchain": tag_class(attrs = {
            "python_version": attr.string(mandatory = True),
            "is_default": attr.bool(),
            "ignore_root_user_error": attr.bool(),
            "configure_coverage_tool": attr.bool(),
        }),
        "defaults": tag_class(attrs = {"python_version": attr.string(), "python_version_file": attr.label()}),
    },
)
