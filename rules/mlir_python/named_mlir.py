"""Makes `mlir` a second name of the package that this is in.

MLIR's extension modules were compiled to import `mlir.ir` and `mlir.dialects`, wherever they are put.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_PACKAGE = __name__.rsplit(".", 2)[0]


class _SecondName:
    """Finds `mlir.x`, and gives the very module `<package>.x` for it."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        return ModuleSpec(name, self) if name.startswith("mlir.") else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        sys.modules[name] = importlib.import_module(_PACKAGE + name.removeprefix("mlir"))


def _take_the_name() -> None:
    if other := sys.modules.get("mlir._mlir_libs"):
        raise ImportError(
            f"{_PACKAGE} and {other.__name__.rpartition('.')[0]} are each MLIR's Python bindings,"
            " and a process can import only one of them"
        )
    sys.modules["mlir"] = sys.modules[_PACKAGE]
    sys.modules["mlir._mlir_libs"] = sys.modules[f"{_PACKAGE}._mlir_libs"]
    sys.meta_path.insert(0, _SecondName())


if _PACKAGE != "mlir":
    _take_the_name()
