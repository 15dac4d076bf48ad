"""Starts a module of pybuild in an interpreter that imports nothing else, and so starts quickly."""

import marshal
import os
import sys
from typing import Any

PACKAGE_PARENT = os.path.abspath(f"{__file__}/../../..")


def python_command(module: str, argument: Any) -> list[str]:
    """It calls `main(argument)` of the module."""
    code = (
        "import marshal, sys; sys.path.append(sys.argv[1]); "
        f"from {module} import main; main(marshal.loads(bytes.fromhex(sys.argv[2])))"
    )
    options = ["-I", "-S", "-X", f"utf8={int(sys.getfilesystemencoding() == 'utf-8')}"]
    return [sys.executable, *options, "-c", code, PACKAGE_PARENT, marshal.dumps(argument).hex()]
