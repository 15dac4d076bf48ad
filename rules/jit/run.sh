# Runs a jit_test and judges it. The launcher from test.bzl names the files, then reads this one.
# shellcheck shell=bash disable=SC2154

fail() {
  printf 'FAILED: %s\n' "$1" >&2
  exit 1
}

# Copies lli's messages, and keeps the names of the symbols that it could not find.
filter_errors() {
  local line
  while IFS= read -r line || [[ $line ]]; do
    if [[ $line =~ ^'JIT session error: Symbols not found: [ '(.*)' ]'$ ]]; then
      printf '%s' "${BASH_REMATCH[1]}" >"$scratch/unresolved"
    elif [[ ! -e $scratch/unresolved ]]; then
      printf '%s\n' "$line"
    fi
  done
}

# Fills the array named $1 with the lines of the file $2, without a BOM and without blanks at their ends.
read_lines() {
  local -n lines=$1
  local index
  mapfile -t lines <"$2"
  for index in "${!lines[@]}"; do lines[index]=${lines[index]%"${lines[index]##*[![:space:]]}"}; done
  if ((${#lines[@]})); then lines[0]=${lines[0]#$'\xef\xbb\xbf'}; fi
  while ((${#lines[@]})) && [[ -z ${lines[-1]} ]]; do unset 'lines[-1]'; done
}

compare_output() {
  local got wanted index nothing='<the end of the output>'
  read_lines got "$scratch/output"
  read_lines wanted "$golden"
  for ((index = 0; index < ${#got[@]} || index < ${#wanted[@]}; index++)); do
    [[ ${got[index]-$nothing} == "${wanted[index]-$nothing}" ]] && continue
    printf 'expected: %s\n     got: %s\n' "${wanted[index]-$nothing}" "${got[index]-$nothing}" >&2
    fail "the output differs at line $((index + 1))"
  done
}

for log in "${verifier_logs[@]}"; do
  [[ -s $log ]] || continue
  cat "$log" >&2
  source=${log#*_jit/}
  source=${source#*/}
  fail "the module fails verification: ${source%.log}"
done

scratch=$(mktemp -d "${TEST_TMPDIR:-/tmp}/jit.XXXXXX") || exit
trap 'rm -rf "$scratch"' EXIT
: >"$scratch/verdict"
export JIT_MODULE=$module JIT_PLAN=$plan JIT_VERDICT=$scratch/verdict

command=("$lli" --jit-kind=orc "-O$opt_level" "${libraries[@]/#/--dlopen=}" --extra-module="$driver"
  --entry-function=jit_driver "$module" "$@")
[[ -z $program ]] || command=("$program" "$@")
if [[ $PYBUILD_RUN_UNDER ]]; then
  command=(/bin/bash -c "$PYBUILD_RUN_UNDER"' "$@"' run_under "${command[@]}")
  unset PYBUILD_RUN_UNDER
  # A debugger needs the terminal for itself.
  if [[ -t 0 && -t 1 ]]; then
    "${command[@]}"
    exit
  fi
fi

set -o pipefail
{ "${command[@]}" 2>&1 >&3 | filter_errors >&2; } 3>&1 | tee "$scratch/output"
status=$?

if [[ -e $scratch/unresolved ]]; then
  echo 'Define each in srcs, or add a library that does to deps or shared_libraries.' >&2
  fail "unresolved symbols: $("$demangler" <"$scratch/unresolved")"
fi
case $(<"$scratch/verdict") in
  failed) exit 1 ;;
  started) fail "the process ended with status $status before the outputs were checked" ;;
  '') fail "the JIT could not load the module (status $status)" ;;
esac
((status != 77)) || exit 77
((status == 0)) || fail "the program ended with status $status"

[[ -z $golden ]] || compare_output
[[ -z $check ]] || "$filecheck" --allow-empty "$check" <"$scratch/output" || fail "the output does not match ${check#./}"
