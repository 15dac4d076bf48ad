#!/bin/sh
# Starts the program of this name in bin/, as `conda run` would. It may look in PATH, as bison does for m4.
self=$(command -p readlink -f -- "$0")
export CONDA_PREFIX="${self%/*/*}"
export PATH="$CONDA_PREFIX/bin:$PATH"
set -- "$CONDA_PREFIX/bin/${self##*/}" "$@"
[ ! -e "$CONDA_PREFIX/pybuild-activate" ] || set -- "$CONDA_PREFIX/pybuild-activate" -- "$@"
exec "$@"
