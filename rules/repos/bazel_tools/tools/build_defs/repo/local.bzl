"""Repositories from local folders. pybuild implements these itself, and docs/modules.md lists their attributes."""

local_repository = repository_rule(implementation = "local_repository")
new_local_repository = repository_rule(implementation = "new_local_repository")
