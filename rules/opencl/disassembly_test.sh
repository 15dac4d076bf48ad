# usage: disassembly_test.sh NM OBJDUMP FILECHECK PATTERNS [CHIP CODE PREFIXES]...
# FILECHECK and PATTERNS are empty when there is nothing to match.
set -euo pipefail

nm=$1 objdump=$2 filecheck=$3 patterns=$4
shift 4
text=$(mktemp "${TEST_TMPDIR:-/tmp}/disassembly.XXXXXX")
trap 'rm -f "$text"' EXIT
status=0

while (($#)); do
  chip=$1 code=$2 prefixes=$3
  shift 3
  if [[ $code == *.ptx ]]; then
    cp "$code" "$text"
    undefined=$(sed -n '/^\.extern /{/^\.extern \.shared /!p}' "$text")
  else
    "$objdump" --disassemble "$code" >"$text"
    undefined=$("$nm" --undefined-only --just-symbol-name "$code")
  fi
  echo "== $chip"
  cat "$text"

  if [[ $undefined ]]; then
    while read -r symbol; do echo "error: $chip: undefined symbol: $symbol"; done <<<"$undefined"
    status=1
  fi
  if [[ $patterns ]] && ! "$filecheck" --check-prefixes="$prefixes" --allow-unused-prefixes \
    --dump-input=never --input-file="$text" "$patterns"; then
    echo "error: $chip: the disassembly does not match ${patterns#./}"
    status=1
  fi
done
exit $status
