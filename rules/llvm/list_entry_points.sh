# usage: list_entry_points.sh NM LIBRARY OUTPUT FUNCTION...
# Writes those of the functions that the library exports, and fails if there is none.
# shellcheck shell=bash
nm=$1 library=$2 output=$3
shift 3
symbols=$("$nm" --dynamic --defined-only --just-symbol-name "$library") || exit
printf '%s\n' "$@" | grep -Fxf <(echo "$symbols") >"$output" && exit
echo "the plugin exports none of these extern \"C\" functions: $*" >&2
exit 1
