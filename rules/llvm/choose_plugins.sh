# usage: choose_plugins.sh OUTPUT COMPLAINT [LABEL ENTRY_POINTS CALLED LINE]...
# What a plugin defines is known only once it is built. Each group of four arguments is a plugin's label, its list
# of entry points, one that the program calls, and the line of the response file that loads it.
# shellcheck shell=bash
output=$1 complaint=$2
shift 2
: >"$output"
declare -A unused
for ((at = 1; at <= $#; at += 4)); do unused[${!at}]=1; done
while (($#)); do
  if grep -qFx "$3" "$2"; then
    printf '%s\n' "$4" >>"$output"
    unset 'unused[$1]'
  fi
  shift 4
done
[[ $complaint && ${#unused[@]} != 0 ]] || exit 0
for label in "${!unused[@]}"; do echo "plugins: $label $complaint" >&2; done
exit 1
