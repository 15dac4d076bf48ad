"""The `--instrumentation_filter` that a command has when it is given none."""

import os
import re
from collections.abc import Iterable

from pybuild.repositories import ids

# The tests of a package are often in a folder below it.
_TESTS_FOLDER = re.compile(r"(^|/)(tests?|internal|public)$")


def default_filter(patterns: Iterable[str], folder: str) -> str:
    """The packages that the patterns start from, with all below them. `folder` is the working directory."""
    wanted = [pattern for pattern in patterns if not pattern.lstrip(" ").startswith("-")]
    return ",".join(dict.fromkeys(_expression(pattern, folder) for pattern in wanted))


def _expression(pattern: str, folder: str) -> str:
    path, start = pattern.partition(":")[0].removesuffix("..."), "^//"
    if path.startswith(("@", "//")):
        repository, _, package = path.partition("//")
        if name := repository.lstrip("@"):
            start = ids.label_expression(name)
    else:
        # `a/b` may be the target b of the package a.
        while path and not os.path.isdir(path):
            path = os.path.dirname(path)
        package = os.path.join(folder, path)
    package = _TESTS_FOLDER.sub("", package.strip("/"))
    return start + re.escape(package).replace(",", "\\,").replace("\\-", "-") + "[/:]" if package else start
