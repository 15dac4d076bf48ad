#!/bin/bash
# Copies a program, with FOLDER in place of the path that it gives to `dir_prefix`, and of @MODEL_PARAMS_DIR@.
#
#   replace_dir_prefix.sh SOURCE OUTPUT FOLDER
set -euo pipefail
export LC_ALL=C

assignment='(\<dir_prefix *= *)"[^"]*"'
if ! grep -Eq "$assignment" <"$1"; then
  echo "error: replace_dir_prefix is set, but $1 has no line with: dir_prefix = \"...\"" >&2
  exit 1
fi
# The rule allows nothing in FOLDER that means something to sed.
sed -E "s|$assignment|\1\"$3\"|; s|@MODEL_PARAMS_DIR@|$3|g" <"$1" >"$2"
