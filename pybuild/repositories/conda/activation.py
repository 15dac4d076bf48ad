"""What `conda activate` would do for a prefix, as a program that then starts another."""

import json
import shlex
from pathlib import Path

ACTIVATOR = "pybuild-activate"

_SCRIPT = """\
#!/bin/bash
# usage: pybuild-activate [NAME=VALUE...] -- COMMAND...
# Runs it with the variables that the packages set, and then with these.
pybuild_words=("$@")
set --
{variables}for pybuild_script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
  [[ ! -f $pybuild_script ]] || . "$pybuild_script" </dev/null >&2
done
set -- "${{pybuild_words[@]}}"
while [[ $1 != -- ]]; do
  export "$1"
  shift
done
exec "$@"
"""


def write_activator(prefix: Path) -> None:
    """Only if a package has something to do. Its caller sets CONDA_PREFIX and PATH."""
    variables: dict[str, str] = {}
    for file in sorted(prefix.glob("etc/conda/env_vars.d/*.json")):
        variables |= json.loads(file.read_bytes())
    if variables or any(prefix.glob("etc/conda/activate.d/*.sh")):
        exports = "".join(f"export {shlex.quote(f'{name}={value}')}\n" for name, value in variables.items())
        (prefix / ACTIVATOR).write_text(_SCRIPT.format(variables=exports), encoding="utf-8")
        (prefix / ACTIVATOR).chmod(0o755)
