"""Python cannot keep bytecode on a read-only mount, and without it would compile on every start."""

from pathlib import Path

from pybuild import programs


def precompile(python: Path, folder: Path, top: Path, but: str = "$^") -> None:
    """Compiles the modules in `folder` whose paths do not match `but`, and records paths from `top`."""
    options = ["-f", "-qq", "--invalidation-mode=unchecked-hash", "-x", but, "-s", str(top)]
    command = [str(python), "-I", "-S", "-B", "-W", "ignore", "-m", "compileall", *options, str(folder)]
    # Packages hold templates and test data that are not valid Python, so a failure says nothing.
    programs.run(command)
