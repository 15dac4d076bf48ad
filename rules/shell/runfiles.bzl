"""What a program has when it runs: its files and its environment."""

load(":expand.bzl", "expand")

visibility("//rules/...")

PROGRAM_ATTRS = {
    "env": attr.string_dict(doc = "Variables for `pybuild run` and `pybuild test`. Values may use `$(rootpath ...)`."),
}

TEST_ATTRS = PROGRAM_ATTRS | {
    "env_inherit": attr.string_list(doc = "Variables that the test takes from the user's environment."),
}

def gather_runfiles(ctx, deps, files = [], *, files_of = []):
    """Returns runfiles with `files`, the files of `files_of` and `data`, and the runfiles of `data` and `deps`."""
    data = getattr(ctx.attr, "data", [])
    own = ctx.runfiles(files, depset(transitive = [target.files for target in files_of + data]))
    return own.merge_all([target.default_runfiles for target in deps] + [target.data_runfiles for target in data])

def run_environment(ctx):
    """Returns the `RunEnvironmentInfo` of a rule that has `PROGRAM_ATTRS` or `TEST_ATTRS`."""
    return RunEnvironmentInfo(
        environment = {name: expand(ctx, "env", value) for name, value in ctx.attr.env.items()},
        inherited_environment = getattr(ctx.attr, "env_inherit", []),
    )
