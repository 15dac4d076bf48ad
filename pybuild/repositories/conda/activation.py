"""What `conda activate` would do for a prefix, as a program that then starts another."""

import json
import shlex
from pathlib import Path

ACTIVATOR = "pybuild-activate"


def write_activator(prefix: Path) -> None:
    """Only if a package has something to do. Its caller sets PATH."""
    variables: dict[str, str] = {}
    for file in sorted(prefix.glob("etc/conda/env_vars.d/*.json")):
        try:
            variables |= json.loads(file.read_bytes())
        except (TypeError, ValueError):
            raise ValueError(f"{file.relative_to(prefix)} is not a JSON object of variables") from None
    if variables or any(prefix.glob("etc/conda/activate.d/*.sh")):
        exports = "".join(f"export {shlex.quote(f'{name}={value}')}\n" for name, value in variables.items())
        script = Path(__file__).with_name("activate.sh").read_text()
        (prefix / ACTIVATOR).write_text(script.replace("# The variables of env_vars.d.\n", exports), "utf-8")
        (prefix / ACTIVATOR).chmod(0o755)
