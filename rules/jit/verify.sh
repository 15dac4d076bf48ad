# usage: verify.sh MODULE LOG VERIFIER ARGUMENT...
# An invalid module is a result for the test to report. It goes on as an empty file, which LLVM and MLIR
# both read as an empty module. A tool that dies fails the action as usual.
# shellcheck shell=bash
module=$1 log=$2
shift 2
"$@" -o "$module" 2>"$log"
status=$?
cat "$log" >&2
if [[ $status == 0 ]]; then
  : >"$log"
elif [[ $status == 1 && -s $log ]]; then
  : >"$module"
else
  exit "$status"
fi
