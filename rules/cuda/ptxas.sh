# usage: ptxas.sh FIGURES CHIP PTXAS ARGUMENT...
# Runs ptxas, and turns its account of each function into lines of CHIP.FUNCTION.FIGURE<TAB>VALUE.
# shellcheck shell=bash
figures=$1 chip=$2
shift 2
account=$("$@" --verbose 2>&1)
status=$?

record() { printf '%s.%s.%s\t%s\n' "$chip" "$@"; }

while IFS= read -r line; do
  if [[ $line =~ "Compiling entry function '"([^\']+) ]]; then
    kernel=${BASH_REMATCH[1]}
  elif [[ $line =~ 'Function properties for '(.+) ]]; then
    function=${BASH_REMATCH[1]}
  elif [[ $line =~ ^\ +([0-9]+)' bytes stack frame, '([0-9]+)' bytes spill stores, '([0-9]+) ]]; then
    record "$function" stack_bytes "${BASH_REMATCH[1]}"
    record "$function" spill_store_bytes "${BASH_REMATCH[2]}"
    record "$function" spill_load_bytes "${BASH_REMATCH[3]}"
  elif [[ $line =~ ': Used '([0-9]+)' registers' ]]; then
    record "$kernel" registers "${BASH_REMATCH[1]}"
    [[ $line =~ ([0-9]+)' bytes smem' ]]
    record "$kernel" shared_bytes "${BASH_REMATCH[1]:-0}"
  elif [[ $line && $line != 'ptxas info '* ]]; then
    printf '%s\n' "$line" >&2
  fi
done <<<"$account" >"$figures"
exit $status
