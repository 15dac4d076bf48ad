# The steps of a clang_opencl_test. Its launcher sets these variables, reads undefined.sh and this file, and calls
# `check_code` for each chip: nm, objdump, filecheck (an array) and patterns (empty if there are none).
# shellcheck shell=bash disable=SC2034,SC2154
set -euo pipefail

text=$(mktemp "${TEST_TMPDIR:-/tmp}/code.XXXXXX")
trap 'rm -f "$text"' EXIT
status=0

# usage: check_code CHIP WHAT SHOWN PREFIXES CODE MODULE HINT
# SHOWN is the text to match, or the object to disassemble. The last three are for `check_defined`.
check_code() {
  local chip=$1 what=$2 shown=$3 prefixes=$4
  if [[ $shown == *.o ]]; then "$objdump" --disassemble "$shown"; else cat "$shown"; fi >"$text"
  echo "== $chip"
  cat "$text"

  check_defined "$chip" "${@:5}" || status=1
  if [[ $patterns ]] && ! "${filecheck[@]}" --check-prefixes="$prefixes" --input-file="$text" "$patterns"; then
    echo "error: $chip: the $what does not match ${patterns#./}"
    status=1
  fi
}
