# Finds the symbols that a kernel's code leaves undefined. Whoever reads this file sets the variable nm.
# shellcheck shell=bash disable=SC2154

not_the_drivers() { sed -E '/^(vprintf|malloc|free|__assertfail)$/d'; }

undefined_in() {
  case $1 in
    # The driver gives shared memory of a size that is chosen at launch.
    *.ptx) sed -E -n '/^\.extern \.shared /d; s/^\.extern (\.func +(\([^)]*\) *)?|.* )([^ ([;]+).*/\3/p' "$1" | not_the_drivers ;;
    *.nvptx.bc) "$nm" --undefined-only --just-symbol-name --quiet "$1" | not_the_drivers ;;
    *.spvasm) sed -n '/"__spirv_BuiltIn/!s/.*LinkageAttributes "\(.*\)" Import.*/\1/p' "$1" ;;
    # SPIR leaves OpenCL's own functions to the driver.
    '') ;;
    *) "$nm" --undefined-only --just-symbol-name --quiet "$1" ;;
  esac
}

# usage: check_defined CHIP CODE MODULE HINT
# Names each as the source does, which llvm-nm can do for the bitcode MODULE. HINT is shown if one may be a built-in.
check_defined() {
  local undefined list=("$nm" --undefined-only --just-symbol-name --no-sort "$3")
  undefined=$(undefined_in "$2") || return
  [[ $undefined ]] || return 0
  chip=$1 hint=$4 awk -F '\t' '
    FILENAME == ARGV[1] { readable[$1] = $2; next }
    {
      print "error: " ENVIRON["chip"] ": undefined symbol: " ($0 in readable ? readable[$0] : $0)
      if (/^(_Z|__|printf$)/) may_be_builtin = 1
    }
    END { if (may_be_builtin && ENVIRON["hint"]) print "hint: " ENVIRON["hint"] }
  ' <(paste <("${list[@]}") <("${list[@]}" --demangle)) - <<<"$undefined" |
    sed -E '/^error/{s/ vector\[([0-9]+)\]/\1/g; s/ AS1/ global/g; s/ AS3/ local/g; s/ AS4/ constant/g; s/ AS5/ private/g}'
  return 1
}
