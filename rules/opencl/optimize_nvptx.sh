# usage: optimize_nvptx.sh CLANG INPUT OUTPUT OPTION...
# The second half of compiling OpenCL C for NVIDIA's chips.
# clang 21 makes each kernel a call of its body, and wrongly marks the body as a kernel too. Its optimizer would take
# the call for a mistake and leave the kernel empty. So a file with kernels is mended first.
# shellcheck shell=bash
set -euo pipefail

input=$2 output=$3
clang=("$1" "${@:4}" -Qunused-arguments -x ir)

# BusyBox's grep reads no line past a zero byte.
if ! grep -qaF __clang_ocl_kern_imp_ <(tr -d '\0' <"$input"); then exec "${clang[@]}" "$input" -o "$output"; fi

"${clang[@]}" -Xclang -disable-llvm-passes -S "$input" -o - |
  sed -E -e '/^(define|declare) .*@"?__clang_ocl_kern_imp_/s/ ptx_kernel / /' \
    -e '/^ .*call .*@"?__clang_ocl_kern_imp_/{s/ ptx_kernel / /; s/\)( #[0-9]+)?((, !.*)?)$/) alwaysinline\1\2/}' |
  "${clang[@]}" - -o "$output"
