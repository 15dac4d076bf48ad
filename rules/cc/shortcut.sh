#!/bin/bash
# usage: shortcut.sh SCANNER MACROS split|prepare|finish SOURCE FOLDER CLANG FLAG... -c SOURCE -o OBJECT -MD -MF DEPFILE
# Compiles a source from a precompiled header of its leading includes. SCANNER and MACROS are for leading_includes.awk.
set -eu
scanner=$1 macros=$2 step=$3 source=$4 folder=$5
shift 5
clang=("${@:1:$#-7}") operand=${*: -6:1} object=${*: -4:1} depfile=${*: -1}

# A precompiled header names its files by absolute paths. These hold in every sandbox.
export PWD=/proc/self/cwd

# The maps below would otherwise take the ./ out of each __FILE__, as a map of the user's does.
[[ $* =~ -f(file|macro)-prefix-map|-ffile-reproducible ]] || clang+=(-fno-file-reproducible)

case $step in
  split)
    # On Debian `awk` is a link through /etc, which a sandbox may not show.
    for awk in awk mawk gawk; do ! hash $awk 2>/dev/null || break; done
    lines=$(LC_ALL=C $awk -v macros="$macros" -f "$scanner" <"$source")
    exec head -n "$lines" <"$source" >"$folder/prefix"
    ;;
  prepare)
    # The prefix lies beside the source and is the main file, so its includes are found and checked as the source's are.
    exec "${clang[@]}" -c "$operand.prefix" "-fmacro-prefix-map=$operand.prefix=$operand" \
      -Xclang -emit-pch -Xclang -fno-pch-timestamp -fpch-instantiate-templates -Wfatal-errors \
      -o "$folder/state" -MD -MF "$folder/state.d"
    ;;
  finish)
    # Clang skips the prefix, and still counts its lines.
    "${clang[@]}" -c "$operand" -Xclang -include-pch -Xclang "$folder/state" \
      -Xclang "-preamble-bytes=$(($(wc -c <"$source.prefix"))),1" "-ffile-prefix-map=$PWD/=" -Wfatal-errors \
      -o "$object" -MD -MF "$depfile"
    exec cat "$folder/state.d" >>"$depfile"
    ;;
esac
