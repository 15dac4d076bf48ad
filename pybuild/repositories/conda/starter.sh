#!/bin/sh
# Starts the program of this name in bin/, as `conda run` would. It may look in PATH, as bison does for m4.
self=$(command -p readlink -f -- "$0")
export PATH="${self%/*/*}/bin:$PATH"
set -- "${self%/*/*}/bin/${self##*/}" "$@"
[ ! -e "${self%/*/*}/pybuild-activate" ] || exec "${self%/*/*}/pybuild-activate" "$@"
CONDA_PREFIX=${self%/*/*} exec "$@"
