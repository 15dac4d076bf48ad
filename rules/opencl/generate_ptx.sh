# usage: generate_ptx.sh CHIP HINT UNDEFINED_SH LLVM_NM CLANG OPTION... -S -x ir MODULE -o OUTPUT
# Runs clang. LLVM 21 crashes on a call that returns a float4 and is not inlined. If that is because the function is
# undefined, this says so instead.
# shellcheck shell=bash
set -euo pipefail

chip=$1 hint=$2 nm=$4
# shellcheck source=rules/opencl/undefined.sh
source "$3"
shift 4

status=0
said=$("$@" -fno-crash-diagnostics 2>&1) || status=$?
if ((status)); then
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  optimized=$work/optimized.nvptx.bc
  if "${@:1:$#-6}" -emit-llvm -c "${@:$#-4:3}" -o "$optimized" 2>/dev/null; then
    check_defined "$chip" "$optimized" "$optimized" "$hint" >&2
  fi
fi
[[ -z $said ]] || echo "$said" >&2
exit "$status"
