# usage: link_kernel.sh NAME=VALUE...
# Links what a kernel needs of its libraries, and makes that part private.
#
# The workspace's own libraries are linked once each, in their order. What is then missing is gathered from the finished
# files and the built-in functions, where the first definition wins, and the link is repeated with that after them.
# Since no file is linked twice, no variable is there twice.
#
#   link, nm, opt          LLVM's programs
#   edit, printf_script, ptx_script    edit_ir.awk, printf.sh and fit_for_ptx.sh
#   kernel, output         bitcode
#   arch                   the start of the kernel's triple
#   chip, features, code_object    for AMD: see edit_ir.awk
#   refit                  not empty if the workspace's libraries too need those features
#   other_archs            not empty if a finished file may be meant for another of the rule's targets
#   library, control       each of the workspace's, linked before and after what is gathered
#   finished, builtin      each file to gather from, followed by its `symbols`, from symbols.sh
# shellcheck shell=bash disable=SC2154
set -euo pipefail

# On Debian `awk` is a link through /etc, which a remote worker may not show.
hash awk 2>/dev/null || hash -p "$(command -v mawk || command -v gawk)" awk

libraries=() controls=() pool=() lists=() has_finished=
for argument; do
  name=${argument%%=*} value=${argument#*=}
  case $name in
    library) libraries+=("$value") ;;
    control) controls+=("$value") ;;
    finished) candidate=$value has_finished=1 ;;
    builtin) candidate=$value ;;
    symbols)
      read -r its_arch <"$value"
      if [[ -z $its_arch || ${its_arch/spirv/spir} == "${arch/spirv/spir}" ]]; then
        pool+=("$candidate") lists+=("$value")
      elif [[ -z $other_archs ]]; then
        echo "warning: $candidate is not linked: it is for $its_arch, and the kernel is for $arch" >&2
      fi
      ;;
    *) declare "$name=$value" ;;
  esac
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
touch "$work"/{wanted,roots,synonyms}

symbols() { "$nm" --just-symbol-name --no-sort --quiet "$@"; }
common() { awk 'FILENAME == ARGV[1] { names[$0]; next } $0 in names' "$@"; }
without() { awk 'FILENAME == ARGV[1] { names[$0]; next } !($0 in names)' "$@"; }
edit_ir() { step=$1 names=${2:-/dev/null} chip=$chip features=$features code_object=$code_object awk -f "$edit"; }

refuse() {
  printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
  exit 1
}

# Adds the lines of its input to a list, and fails if none was new.
grow() {
  sort -u | without "$1" - >"$work/new"
  cat "$work/new" >>"$1"
  [[ -s $work/new ]]
}

# A module that refers to each of the names in a list.
references() {
  sed -e 's/\\/\\5C/g; s/"/\\22/g' -e 's/.*/declare void @"&"()\n@"root.of.&" = global ptr @"&"/' "$1"
}

# Pairs each name in its input with the offered one that an older clang gave the same function. Until LLVM 21, a generic
# pointer's address space was part of the name on AMD's chips, which also shifts the numbers of back references.
older_names() {
  awk '{ key = $0; is_older = gsub(/U3AS0/, "", key); gsub(/S[0-9]*_/, "S_", key) }
    FILENAME == ARGV[1] { if (is_older) older[key] = $0; next }
    key in older { print $0, older[key] }' "$work/offered" -
}

# Takes the wanted names from the pool, and leaves to the workspace's libraries what they define.
gather() {
  local index files=()
  for index in "${!pool[@]}"; do
    if [[ -z $has_finished ]] || grep -qxFf "$work/wanted" <(sed 1d "${lists[index]}"); then files+=("${pool[index]}"); fi
  done
  references "$work/wanted" >"$work/wanted.ll"
  # Finished files differ in the rest of their triple, and in their LLVM's data layout.
  "$link" --suppress-warnings -S -only-needed "$work/wanted.ll" "${files[@]}" |
    edit_ir gathered "$work/own" >"$work/gathered.ll"
  sed 's/\(.*\) \(.*\)/@\1 = alias void (), ptr @\2/' "$work/synonyms" >>"$work/gathered.ll"
  gathered=("$work/gathered.ll")
}

# Looks for what the last link left undefined. If there is more to link, this prepares it and sets `more`.
find_more() {
  local needs_more=
  symbols --undefined-only "$output" >"$work/missing"
  [[ -s $work/missing ]] || return 0
  if [[ ! -e $work/own ]]; then
    local own=("${libraries[@]}" "${controls[@]}")
    if ((${#own[@]})); then symbols --defined-only --extern-only "${own[@]}"; fi >"$work/own"
    awk 'FNR > 1' /dev/null "${lists[@]}" | without "$work/own" - >"$work/offered"
  fi

  # A library that is linked before its caller gives the function to a root, which stands in for that caller.
  common "$work/own" "$work/missing" >"$work/rooted"
  if [[ $arch == amdgcn ]] && grep -qx printf "$work/missing"; then
    # printf.sh will add calls of it.
    echo __printf_alloc | common <(cat "$work"/{own,offered}) - | tee -a "$work/missing" >>"$work/rooted"
  fi
  if grow "$work/roots" <"$work/rooted"; then
    references "$work/roots" >"$work/roots.ll"
    "$link" --suppress-warnings "$kernel" "$work/roots.ll" -o "$work/kernel"
    start=$work/kernel more=1
  fi

  without <(cat "$work"/{own,offered}) "$work/missing" | older_names >"$work/pairs"
  cut -d ' ' -f 2 "$work/pairs" >>"$work/missing"
  if grow "$work/synonyms" <"$work/pairs"; then needs_more=1; fi
  if common "$work/missing" "$work/offered" | grow "$work/wanted" || [[ $needs_more ]]; then
    gather
    # What one file calls may be in an earlier one.
    while [[ $has_finished ]] && edit_ir names <"$work/gathered.ll" | common - "$work/offered" | grow "$work/wanted"; do
      gather
    done
    more=1
  fi
}

start=$kernel gathered=() options=(-internalize -only-needed) more=1
while [[ $more ]]; do
  "$link" "${options[@]}" "$start" "${libraries[@]}" "${gathered[@]}" "${controls[@]}" -o "$output"
  options=(-internalize -only-needed --suppress-warnings) more=
  find_more
done

if [[ -s $work/roots ]]; then
  "$opt" -S "$output" >"$work/rooted.ll"
  edit_ir roots <"$work/rooted.ll" >"$work/bindings"
  edit_ir bound "$work/bindings" <"$work/rooted.ll" | "$opt" -o "$output"
fi

if [[ $refit || -s $work/wanted || $arch == nvptx* ]]; then
  "$opt" -S "$output" | edit_ir fitted >"$work/fitted.ll"
  # shellcheck source=rules/opencl/fit_for_ptx.sh
  if [[ $arch == nvptx* ]]; then source "$ptx_script"; fi
  "$opt" "$work/fitted.ll" -o "$output"
fi

# BusyBox's grep reads no line past a zero byte.
if [[ $arch == amdgcn ]] && grep -qaF printf <(tr -d '\0' <"$output"); then
  # shellcheck source=rules/opencl/printf.sh
  source "$printf_script"
fi
