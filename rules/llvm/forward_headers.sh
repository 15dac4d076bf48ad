# usage: forward_headers.sh OUTPUT [FOLDER]
# For each header of FOLDER, such as llvm/ADT/X.h, writes one that includes it: OUTPUT/llvm/include/llvm/ADT/X.h.
# shellcheck shell=bash
set -euo pipefail
shopt -s globstar nullglob
output=$1
shift
for folder in "$@"; do
  for path in "$folder"/**; do
    [[ -f $path ]] || continue
    name=${path#"$folder"/}
    forwarder=$output/${name%%/*}/include/$name
    mkdir -p "${forwarder%/*}"
    printf '#pragma GCC system_header\n#include "%s"\n' "$name" >"$forwarder"
  done
done
