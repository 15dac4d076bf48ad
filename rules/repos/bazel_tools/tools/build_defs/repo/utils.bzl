"""Helps macros that declare repositories."""

def maybe(repo_rule, name, **kwargs):
    """Calls `repo_rule` unless the name is taken."""
    if not native.existing_rule(name):
        repo_rule(name = name, **kwargs)
