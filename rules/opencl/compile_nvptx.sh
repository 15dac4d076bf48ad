# usage: compile_nvptx.sh CLANG SOURCE OUTPUT OPTION... [-MD -MF DEPFILE]
# Compiles OpenCL C for NVIDIA's chips.
# clang 21 makes each kernel a call of its body, and wrongly marks the body as a kernel too. Its optimizer then takes
# the call for a mistake and leaves the kernel empty. So a file with kernels is mended before it is optimized.
# shellcheck shell=bash
set -euo pipefail

clang=$1 source=$2 output=$3
shift 3

"$clang" "$@" "$source" -o "$output"
grep -qaF __clang_ocl_kern_imp_ "$output" || exit 0

if [[ ${*: -2:1} == -MF ]]; then set -- "${@:1:$#-3}"; fi
"$clang" "$@" -w -Qunused-arguments -Xclang -disable-llvm-passes -S "$source" -o - |
  sed -E -e '/^(define|declare) .*@"?__clang_ocl_kern_imp_/s/ ptx_kernel / /' \
    -e '/^ .*call .*@"?__clang_ocl_kern_imp_/{s/ ptx_kernel / /; s/\)( #[0-9]+)?((, !.*)?)$/) alwaysinline\1\2/}' |
  "$clang" -O2 "$@" -w -Qunused-arguments -x ir - -o "$output"
