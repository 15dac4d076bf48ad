"""The older name of @rules_python//python/runfiles."""

from rules_python.python.runfiles import Create, CreateDirectoryBased, Runfiles

__all__ = ["Create", "CreateDirectoryBased", "Runfiles"]
