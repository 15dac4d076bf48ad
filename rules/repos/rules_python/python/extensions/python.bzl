"""`python.toolchain`. pybuild reads the tags itself; this only serves `use_repo(python, ...)`."""

load("//python/private:repositories.bzl", "declare_repositories")

def _python(module_ctx):
    # rules_python itself asks for 3.11, so a module may name its repository unasked.
    versions = [tag.python_version for module in module_ctx.modules for tag in module.tags.toolchain] + ["3.11"]
    declare_repositories({version: None for version in versions}.keys())

python = module_extension(
    implementation = _python,
    tag_classes = {
        "toolchain": tag_class(attrs = {
            "python_version": attr.string(mandatory = True),
            "is_default": attr.bool(),
            "ignore_root_user_error": attr.bool(),
            "configure_coverage_tool": attr.bool(),
        }),
        "defaults": tag_class(attrs = {
            "python_version": attr.string(),
            "python_version_env": attr.string(),
            "python_version_file": attr.label(),
        }),
    },
)
