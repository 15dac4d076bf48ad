from .runfiles import Create, CreateDirectoryBased, Runfiles

__all__ = ["Create", "CreateDirectoryBased", "Runfiles"]
