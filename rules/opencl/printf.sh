# The end of link_kernel.sh, for a kernel for an AMD chip that calls printf.
# shellcheck shell=bash disable=SC2154

"$opt" -S "$output" >"$work/printf.ll"

# A call becomes a format's number, and LLVM counts from 1 each time that it does this. So a kernel of several files
# has it put off until now, by -fno-builtin-printf.
if grep -q '^declare .*@printf(' "$work/printf.ll"; then
  sed -E '/^attributes /{s/ "no-builtin-printf"//; s/ nobuiltin / /}' "$work/printf.ll" |
    "$opt" -passes=amdgpu-printf-runtime-binding -o "$output"
  "$opt" -S "$output" >"$work/printf.ll"
fi

if [[ $(edit_ir formats <"$work/printf.ll" | sort -u | cut -d: -f1 | uniq -d) ]]; then
  refuse "printf is called in bitcode that was compiled apart, and two formats would have one number" \
    "compile the libraries and .bc files that call printf with -fno-builtin-printf"
fi
