#!/bin/sh
# Starts the program of this name in bin/. That may look in PATH for others, as bison does for m4.
self=$(command -p readlink -f -- "$0")
bin=${self%/*/*}/bin
PATH=$bin:$PATH exec "$bin/${self##*/}" "$@"
