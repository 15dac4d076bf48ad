# usage: keep_kernels.sh OPT ARCH INPUT OUTPUT
# A finished library's definitions are linkonce_odr, and a link drops those that nothing calls. Nothing calls a kernel.
# shellcheck shell=bash
set -euo pipefail

kernel='((amdgpu|ptx|spir)_kernel |!kernel_arg_addr_space)'
text=$("$1" -S "$3")

its_arch=$(sed -E -n 's/^target triple = "(amdgcn|nvptx).*/\1/p' <<<"$text")
if [[ $its_arch && $its_arch != "$2" ]] && grep -qE "^define .*$kernel" <<<"$text"; then
  echo "error: the kernels in $3 are for $its_arch, not for $2" >&2
  echo "hint: a library in srcs is built for --target, and not for each of \`targets\`; put its .cl files in srcs" >&2
  exit 1
fi

sed -E "/^define linkonce_odr .*$kernel/s/linkonce_odr //" <<<"$text" | "$1" -o "$4"
