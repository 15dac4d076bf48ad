"""Makes building a library build its dependencies too, so that a broken one fails the build."""

visibility("//rules/...")

# As in Bazel, this output group is built with a target that is named, and is not shown.
_GROUP = "_hidden_top_level_INTERNAL_"

def with_dependencies(deps, files = []):
    """Returns output groups, as a dict, that have `files` built, and what each of `deps` has built that way."""
    groups = [getattr(dep[OutputGroupInfo], _GROUP, None) for dep in deps if OutputGroupInfo in dep]
    return {_GROUP: depset(files, transitive = [group for group in groups if group != None])}
