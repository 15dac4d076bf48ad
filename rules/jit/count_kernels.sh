# usage: count_kernels.sh OPT INPUT OUTPUT
# Clang 21 writes a record of coverage for the stub of an OpenCL kernel, but neither counters nor a name,
# and llvm-cov then refuses the whole program. So a record that says it is used must have counters, or go.
# shellcheck shell=bash
set -e
# On Debian `awk` is a link through /etc, which a remote worker may not show.
hash awk 2>/dev/null || hash -p "$(command -v mawk || command -v gawk)" awk
"$1" -passes=instrprof -S "$2" -o "$3.all"
awk '
  function name_hash() { match($0, /[{] i64 -?[0-9]+,/); return substr($0, RSTART, RLENGTH) }
  NR == FNR { if (/section "__llvm_prf_data"/) counted[name_hash()]; next }
  /^@__covrec_[0-9A-F]+u = / && !(name_hash() in counted) { sub(/section "__llvm_covfun"/, "section \".rodata\"") }
  { print }' "$3.all" "$3.all" >"$3"
rm "$3.all"
