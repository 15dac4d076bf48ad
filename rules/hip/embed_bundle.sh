# usage: embed_bundle.sh OUTPUT BUNDLE NM OBJECT...
# Writes assembly that holds linked device code. Each object has names of its own for that code, and for
# the runtime's handle to it.
# shellcheck shell=bash
set -euo pipefail
output=$1 bundle=$2 nm=$3
shift 3
wanted=$("$nm" --undefined-only --just-symbol-name "$@")

define_all() {
  local name
  local -A defined
  while IFS= read -r name; do
    [[ $name == "$1"* && ! ${defined[$name]-} ]] || continue
    defined[$name]=yes
    printf '.globl %s\n.protected %s\n%s:\n' "$name" "$name" "$name"
  done <<<"$wanted"
}

{
  printf '.section .hip_gpubin_handle,"aw"\n.p2align 3\n'
  define_all __hip_gpubin_handle
  printf '.zero 8\n.section .hip_fatbin,"a"\n.p2align 12\n'
  define_all __hip_fatbin
  printf '.incbin "%s"\n.section .note.GNU-stack,"",%%progbits\n' "$bundle"
} >"$output"
