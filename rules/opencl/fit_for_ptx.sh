# The end of link_kernel.sh, for NVIDIA's chips. It edits the linked module's text, $work/fitted.ll.
# shellcheck shell=bash disable=SC2154

has() { grep -qE "$1" "$work/fitted.ll"; }

if has '^define .* ptx_kernel [^@]*@"?__clang_ocl_kern_imp_'; then
  refuse "a .bc or .ll file has a kernel from clang 21, whose entry would do nothing on NVIDIA's chips" \
    "put its .cl file in srcs, or build it with opencl_bc_lib"
fi

printf_call='^ [^"]*call [^"]*@printf\([^,]*'
if has "$printf_call.*, <[0-9]+ x "; then
  refuse "printf is given a vector, which NVIDIA's driver cannot print" "print its elements one by one"
fi

# An address in PTX's constant space means nothing outside of it. The host can only pass a kernel a global one, and the
# driver reads the string of a %s through a generic one, which a global one also is.
if has "^define .*\(.*ptr addrspace\(4\).*!kernel_arg_addr_space|^define .*ptx_kernel .*ptr addrspace\(4\)|$printf_call.*, ptr addrspace\(4\)"; then
  edit_ir global_constants <"$work/fitted.ll" >"$work/global.ll"
  mv "$work/global.ll" "$work/fitted.ll"
fi

# ptxas takes only line numbers for optimized code, which is all that clang gives it of CUDA's. With more it may crash.
sed -E -i '/^![0-9]+ = distinct !DICompileUnit\(.* isOptimized: true,/s/emissionKind: (FullDebug|LineTablesOnly)/emissionKind: DebugDirectivesOnly/' \
  "$work/fitted.ll"
