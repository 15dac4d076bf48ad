#!/bin/bash
# usage: shortcut.sh SCANNER PRAGMAS MACROS split|prepare|finish SOURCE FOLDER CLANG FLAG... -c SOURCE -o OBJECT -MD -MF DEPFILE
# Compiles a source from a precompiled header of its leading includes.
# SCANNER is leading_includes.awk, MACROS is for that, and PRAGMAS is lasting_pragmas.awk.
set -euo pipefail
scanner=$1 pragmas=$2 macros=$3 step=$4 source=$5 folder=$6
shift 6
clang=("${@:1:$#-7}") operand=${*: -6:1} object=${*: -4:1} depfile=${*: -1}

# A precompiled header names its files by absolute paths. These hold in every sandbox.
export PWD=/proc/self/cwd

# The maps below would otherwise take the ./ out of each __FILE__, as a map of the user's does.
[[ $* =~ -f(file|macro)-prefix-map|-ffile-reproducible ]] || clang+=(-fno-file-reproducible)

# On Debian `awk` is a link through /etc, which a sandbox may not show.
for awk in awk mawk gawk; do ! hash $awk 2>/dev/null || break; done

# Exits with 3, and says why, if a precompiled header would lose what can change the object or fail the compile.
check_prefix() {
  local ask=("${clang[@]}" -Qunused-arguments) pops raising
  pops=$("${ask[@]}" -w -E -frewrite-includes "$operand.prefix" | LC_ALL=C $awk -v pass=macros -f "$pragmas")
  raising=$(echo "$pops" | "${ask[@]}" -w -E -include "$operand.prefix" - | LC_ALL=C $awk -v pass=pragmas -f "$pragmas")
  # Clang looks for unused private fields only in the classes that it has parsed itself.
  if ! printf '%s\nclass PybuildProbe { int unused; };\n' "$raising" |
    "${ask[@]}" -Wno-unknown-warning-option -fsyntax-only - 2>/dev/null; then
    echo "-Wunused-private-field is an error, which a precompiled header would hide; add -Wno-error=unused-private-field"
    exit 3
  fi
}

case $step in
  split)
    lines=$(LC_ALL=C $awk -v macros="$macros" -f "$scanner" <"$source")
    exec head -n "$lines" <"$source" >"$folder/prefix"
    ;;
  prepare)
    check_prefix
    # The prefix lies beside the source and is the main file, so its includes are found and checked as the source's are.
    # The two warnings tell of a template that is instantiated before the source can define what it needs.
    exec "${clang[@]}" -c "$operand.prefix" "-fmacro-prefix-map=$operand.prefix=$operand" \
      -Xclang -emit-pch -Xclang -fno-pch-timestamp -fpch-instantiate-templates \
      -Wundefined-var-template -Wdelete-incomplete -Wfatal-errors -o "$folder/state" -MD -MF "$folder/state.d"
    ;;
  finish)
    # Clang skips the prefix, and still counts its lines.
    "${clang[@]}" -c "$operand" -Xclang -include-pch -Xclang "$folder/state" \
      -Xclang "-preamble-bytes=$(($(wc -c <"$source.prefix"))),1" "-ffile-prefix-map=$PWD/=" -Wfatal-errors \
      -o "$object" -MD -MF "$depfile"
    exec cat "$folder/state.d" >>"$depfile"
    ;;
esac
