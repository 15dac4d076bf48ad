# usage: symbols.sh LLVM_LINK LLVM_NM BITCODE OUTPUT
# Writes the file's architecture, such as amdgcn, and then each name that it defines for others, one to a line.
# shellcheck shell=bash
set -euo pipefail

# An empty module takes the triple of what is linked into it, and needs nothing else of it.
arch=$("$1" -S -only-needed /dev/null "$3" | sed -n 's/^target triple = "\([^-"]*\).*/\1/p')
{
  echo "$arch"
  "$2" --defined-only --extern-only --just-symbol-name --no-sort --quiet "$3"
} >"$4"
