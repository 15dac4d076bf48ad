# usage: assemble.sh CLANG SOURCE OUTPUT COUNT DEVICE_FLAG... PREPROCESSOR_FLAG... [-MD -MF DEPFILE]
# Assembles a .ll file. COUNT says how many flags are the device's.
# Only a file that is not LLVM assembly as it stands goes through the preprocessor, which would trip over a /* in a
# comment of the others, and could take one of their names for a macro.
# shellcheck shell=bash
set -euo pipefail

clang=$1 source=$2 output=$3 device=("${@:5:$4}")
shift $((4 + $4))

assemble() { "$clang" "${device[@]}" -Wno-override-module -Xclang -disable-llvm-passes -emit-llvm -c -x ir "$1" -o "$output"; }

if said=$(assemble "$source" 2>&1); then
  [[ -z $said ]] || echo "$said" >&2
  if [[ $# -ge 2 && ${*: -2:1} == -MF ]]; then echo "output:" >"${*: -1}"; fi
  exit
fi

text=$("$clang" "${device[@]}" -x cl -cl-std=CL2.0 -cl-no-stdinc "$@" -w -Qunused-arguments -E "$source" -o -)

# The preprocessor's line markers become comments, and tell where the line of an error came from.
# shellcheck disable=SC2001
if ! said=$(sed 's/^# [0-9]/;&/' <<<"$text" | assemble - 2>&1); then
  place=$(awk -v wanted="$(sed -n 's/^[^:]*:\([0-9]*\):[0-9]*: error: .*/\1/p' <<<"$said")" '
    /^# [0-9]+ "/ { line = $2; file = $0; sub(/^[^"]*"/, "", file); sub(/"[^"]*$/, "", file); next }
    NR == wanted + 0 { print file ":" line }
    { line++ }' <<<"$text")
  if [[ $place ]]; then said=$place:${said#*:*:}; fi
  echo "$said" >&2
  exit 1
fi
[[ -z $said ]] || echo "$said" >&2
