"""Where Bazel looks for the system's compiler. pybuild's default is its own clang, so this finds none."""

def _no_toolchains(ctx):
    ctx.file("BUILD", "")

_repository = repository_rule(_no_toolchains, doc = "Has one package, and no target.")

def _cc_configure(ctx):
    _repository(name = "local_config_cc")
    _repository(name = "local_config_cc_toolchains")

cc_configure_extension = module_extension(_cc_configure, doc = "Makes `@local_config_cc` and `@local_config_cc_toolchains`.")
cc_configure = cc_configure_extension
