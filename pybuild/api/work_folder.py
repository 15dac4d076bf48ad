"""A folder of sources and generated files that a command may read and write without declaring them."""

from dataclasses import dataclass

from pybuild.api.depset import EMPTY, Depset
from pybuild.api.file import file_set
from pybuild.api.label import Label
from pybuild.errors import UserError
from pybuild.starlark.host import HostObject

# Below the execution root. pybuild/sandbox, which this layer cannot import, has both names too.
WORK_FOLDER = "pybuild-work"
_EXEC_ROOT = "/pybuild/execroot"


@dataclass(eq=False, slots=True, kw_only=True)
class WorkFolder(HostObject):
    """How one command finds it. Paths are relative to it, and the sources lie in `source`."""

    starlark_type = "WorkFolder"

    # The folder of the sources. It need be no target.
    sources: Label
    # Patterns for what to leave out of them, and names of files whose folders are left out.
    exclude: tuple[str, ...] = ()
    exclude_holding: tuple[str, ...] = ()
    # What earlier commands wrote. A later one lies over an earlier one.
    layers: Depset = EMPTY
    cwd: str = ""
    # These count whether they are opened or not. Unless all exist afterwards, the result is never reused.
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    depfile: str = ""
    # Whether a new or removed file of any name could matter.
    seeks_any_name: bool = False


def work_folder(
    *,
    sources: Label,
    exclude: list[str] | None = None,
    exclude_holding: list[str] | None = None,
    layers: Depset | None = None,
    cwd: str = "",
    inputs: list[str] | None = None,
    outputs: list[str] | None = None,
    depfile: str = "",
    seeks_any_name: bool = False,
) -> WorkFolder:
    if layers and layers.order not in ("default", "postorder"):
        raise UserError(f"'layers' must come in the order of their making, not in {layers.order} order")
    for path in filter(None, (cwd, depfile, *(inputs or ()), *(outputs or ()))):
        if not {"", ".", ".."}.isdisjoint(path.split("/")):
            raise UserError(f"{path!r} is not a plain path in the work folder")
    return WorkFolder(
        sources=sources,
        exclude=tuple(exclude or ()),
        exclude_holding=tuple(exclude_holding or ()),
        layers=file_set("layers", layers),
        cwd=cwd,
        inputs=tuple(inputs or ()),
        outputs=tuple(outputs or ()),
        depfile=depfile,
        seeks_any_name=seeks_any_name,
    )


def absolute(path: str) -> str:
    """Of an input, for a command that does not start in the execution root."""
    return f"{_EXEC_ROOT}/{path}"
