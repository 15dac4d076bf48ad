# usage: prepare_builtins.sh LLVM_DIS LLVM_AS INPUT OUTPUT
# What prepare_builtins.c does, on the text of the module. A public definition is one that names no linkage.
# shellcheck shell=bash
set -euo pipefail
export LC_ALL=C

linkage='(private|internal|available_externally|(linkonce|weak)(_odr)?|common|appending|extern_weak|external)'
variable='@("[^"]*"|[^ "]+) ='
"$1" "$3" -o - |
  sed -E \
    -e "/^(define|$variable) $linkage /b" \
    -e "/^$variable ([a-z_]+ )*ifunc /b" \
    -e "s/^(define|$variable) /&linkonce_odr /" |
  "$2" -o "$4"
