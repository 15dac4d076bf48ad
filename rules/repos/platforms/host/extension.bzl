"""A repository that describes the host, for modules that ask for it by this extension."""

load(":constraints.bzl", "HOST_CONSTRAINTS")

def _host_platform_repo(ctx):
    ctx.file("BUILD", 'exports_files(["constraints.bzl"])\n')
    ctx.file("constraints.bzl", "HOST_CONSTRAINTS = %r\n" % HOST_CONSTRAINTS)

host_platform_repo = repository_rule(_host_platform_repo, doc = "Has `constraints.bzl`, with `HOST_CONSTRAINTS`.")

def _host_platform(ctx):
    host_platform_repo(name = "host_platform")

host_platform = module_extension(_host_platform, doc = "Makes `@host_platform`.")
