# The steps of a clang_opencl_test. Its launcher sets these variables, reads this file, and calls `check_code` for
# each chip: nm, objdump, filecheck (an array) and patterns (empty if there are none).
# shellcheck shell=bash disable=SC2154
set -euo pipefail

text=$(mktemp "${TEST_TMPDIR:-/tmp}/code.XXXXXX")
trap 'rm -f "$text"' EXIT
status=0

undefined_in() {
  case $1 in
    *.ptx) sed -n '/^\.extern /{/^\.extern \.shared /!p}' "$1" ;;
    *.spvasm) sed -n '/"__spirv_BuiltIn/!s/.*LinkageAttributes "\(.*\)" Import.*/\1/p' "$1" ;;
    # SPIR leaves OpenCL's own functions to the driver.
    '') ;;
    *) "$nm" --undefined-only --just-symbol-name "$1" ;;
  esac
}

# usage: check_code CHIP WHAT SHOWN CODE PREFIXES
# SHOWN is the text to match, or the object to disassemble. CODE is the file that may have no undefined symbol.
check_code() {
  local chip=$1 what=$2 shown=$3 code=$4 prefixes=$5 undefined symbol
  if [[ $shown == *.o ]]; then "$objdump" --disassemble "$shown"; else cat "$shown"; fi >"$text"
  echo "== $chip"
  cat "$text"

  undefined=$(undefined_in "$code")
  if [[ $undefined ]]; then
    while read -r symbol; do echo "error: $chip: undefined symbol: $symbol"; done <<<"$undefined"
    status=1
  fi
  if [[ $patterns ]] && ! "${filecheck[@]}" --check-prefixes="$prefixes" --input-file="$text" "$patterns"; then
    echo "error: $chip: the $what does not match ${patterns#./}"
    status=1
  fi
}
