"""Coverage of a module that clang has left unoptimized."""

visibility("//rules/...")

# Clang 21 writes a record of coverage for the stub of an OpenCL kernel, but neither counters nor a name,
# and llvm-cov then refuses the whole program. So a record that says it is used must have counters, or go.
_COUNT_KERNELS = r"""
set -e
"$1" -passes=instrprof -S "$2" -o "$3.all"
awk '
  function name_hash() { match($0, /[{] i64 -?[0-9]+,/); return substr($0, RSTART, RLENGTH) }
  NR == FNR { if (/section "__llvm_prf_data"/) counted[name_hash()]; next }
  /^@__covrec_[0-9A-F]+u = / && !(name_hash() in counted) { sub(/section "__llvm_covfun"/, "section \".rodata\"") }
  { print }' "$3.all" "$3.all" >"$3"
rm "$3.all"
"""

def add_counters(ctx, source, module):
    """Returns `module` with counters for clang's marks. Once modules are linked, unused functions would be lost."""
    is_opencl = source.extension == "cl"
    counted = ctx.actions.declare_file(module.basename + (".counted.ll" if is_opencl else ".counted.bc"), sibling = module)
    ctx.actions.run_shell(
        command = _COUNT_KERNELS if is_opencl else '"$1" -passes=instrprof "$2" -o "$3"',
        arguments = [ctx.file._opt.path, module.path, counted.path],
        inputs = [module],
        tools = [ctx.file._opt],
        outputs = [counted],
        mnemonic = "JitInstrument",
        progress_message = "Adding counters to " + source.short_path,
    )
    return counted
