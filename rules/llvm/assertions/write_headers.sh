# usage: write_headers.sh on|off INCLUDE OUTPUT FIND_LAYOUTS [ADDITION NAME]...
# Fills a folder that is searched before INCLUDE, the headers of an LLVM that has assertions on or off.
# shellcheck shell=bash
set -euo pipefail
assertions=$1 include=$2 output=$3 find_layouts=$4
shift 4

# On Debian `awk` is a link through /etc, which a remote worker may not show.
for awk in awk mawk gawk; do ! hash $awk 2>/dev/null || break; done

# Writes what it reads as the header $1. As with LLVM's own, no warning is given of it.
write() {
  mkdir -p "$output/${1%/*}"
  { echo '#pragma GCC system_header' && cat; } >"$output/$1"
}

projects=()
for name in llvm mlir clang; do [[ ! -d $include/$name ]] || projects+=("$include/$name/"); done
# grep ends with 1 if nothing matches.
mentions=$(grep -rl NDEBUG "${projects[@]}" | tr -s /) || (($? == 1))
headers=$(xargs "$awk" -f "$find_layouts" /dev/null <<<"$mentions")
# Statistic.h chooses between two classes. SandboxIR's headers call each other's functions for debugging.
headers+=$'\n'$(sed -n -e '/ADT.Statistic/p' -e '/Sandbox/p' <<<"$mentions")

# The libraries were compiled for one layout of each class, so those headers must not see the source's NDEBUG.
edits=(-e 's/NDEBUG/PYBUILD_LLVM_NDEBUG/g') macros=
if [[ $assertions == off ]]; then
  # Their assertions may name the members that are left out.
  edits+=(-e 's/(^|[^A-Za-z_])(assert|LLVM_DEBUG) *\(/\1PYBUILD_UNCHECKED(/g')
  macros=$'#define PYBUILD_LLVM_NDEBUG\n#define PYBUILD_UNCHECKED(...) ((void)0)\n'
fi
for header in $headers; do
  { printf '%s#line 1 "%s"\n' "$macros" "$header" && sed -E "${edits[@]}" "$header"; } |
    write "${header#"$include"/}"
done

while (($#)); do
  write "$2" <"$1"
  shift 2
done
