"""The folders of the user's cache folder, apart from the disk cache. `pybuild cache gc` knows only these.

When what a folder holds changes its format, the folder gets a new version, in its name or in its entries'.
"""

import os
from enum import Enum


class Bucket(Enum):
    # Conda packages laid out as prefixes: toolchains, and each `conda_repository`.
    PREFIXES = "toolchains"
    CONDA_PACKAGES = "toolchains/packages"
    CONDA_INDEXES = "toolchains/repodata"
    WHEELS = "toolchains/wheels"
    WHEEL_CHOICES = "toolchains/wheels/chosen"
    INSTALLED_LLVMS = "toolchains/installed"
    ENVIRONMENTS = "python-environments"
    REPOSITORIES = "repositories"
    DOWNLOADS = "downloads"
    REGISTRIES = "registries"
    OUTPUT_BASES = "workspaces"
    FAILED_TESTS = "failed_tests"
    REMOTE_TREES = "installations-v1"
    COMPILED_RULES = "compiled-rules"
    PKG_CONFIG = "pkg-config"
    PROCESSORS = "processors"
    # Of folders beside which this user cannot write.
    SEALS = "seals"
    HOST = "host"

    def under(self, cache_dir: str) -> str:
        return os.path.join(os.path.abspath(cache_dir), self.value)
