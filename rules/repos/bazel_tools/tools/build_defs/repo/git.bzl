"""Repositories from git. pybuild implements these itself, and docs/modules.md lists their attributes."""

git_repository = repository_rule(implementation = "git_repository")
new_git_repository = repository_rule(implementation = "new_git_repository")
