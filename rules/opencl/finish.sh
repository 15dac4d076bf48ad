# usage: finish.sh UNDEFINED_SH LLVM_NM LLD ARCH CHIP HINT MODULE CODE OUTPUT
# The last step of clang_opencl_code. It refuses code that a GPU could not load, or that has nothing to launch.
# shellcheck shell=bash
set -euo pipefail

nm=$2 lld=$3 arch=$4 chip=$5 hint=$6 module=$7 code=$8 output=$9
# shellcheck source=rules/opencl/undefined.sh
source "$1"

no_kernel() { echo "$1: $chip: there is no kernel in srcs; one in deps is linked only if it is called" >&2; }

if [[ $arch == amdgcn || $arch == nvptx ]]; then check_defined "$chip" "$code" "$module" "$hint" >&2; fi

if [[ $arch == amdgcn ]]; then
  # Each kernel has a descriptor.
  defined=$("$nm" --defined-only --just-symbol-name --quiet "$code" | sed -n '/\.kd$/p')
else
  # Other code may be a library, which the user's program links.
  defined=$("$nm" --defined-only --extern-only --just-symbol-name --quiet "$module")
fi
if [[ -z $defined ]]; then
  no_kernel error
  exit 1
fi
if [[ $arch == nvptx ]] && ! grep -qE '^(\.[a-z]+ +)?\.entry ' "$code"; then no_kernel warning; fi

if [[ $arch == amdgcn ]]; then "$lld" -shared --no-undefined "$code" -o "$output"; else cp "$code" "$output"; fi
