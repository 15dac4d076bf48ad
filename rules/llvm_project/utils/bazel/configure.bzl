"""Lets a project declare @llvm-project as it always does. The flag then replaces that repository too."""

DEFAULT_TARGETS = []

def _llvm_configure(repository_ctx):
    fail("--prebuilt_llvm_project replaces only a repository named llvm-project, and this is " + repository_ctx.name)

llvm_configure = repository_rule(
    implementation = _llvm_configure,
    attrs = {"targets": attr.string_list(doc = "Not used: the installation has the back ends that it was built with.")},
)
