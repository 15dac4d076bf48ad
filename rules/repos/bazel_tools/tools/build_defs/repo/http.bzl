"""Repositories from URLs. pybuild implements these itself, and docs/modules.md lists their attributes."""

http_archive = repository_rule(implementation = "http_archive")
http_file = repository_rule(implementation = "http_file")
http_jar = repository_rule(implementation = "http_jar")
