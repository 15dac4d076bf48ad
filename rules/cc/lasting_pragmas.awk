# usage: awk -v pass=macros|pragmas -f lasting_pragmas.awk
# Looks for a #pragma whose effect would end with a precompiled header. If there is one, it names it and exits with 3.
#
# The preprocessor swallows those about macros. So `macros` reads the headers' own text, and prints lines that show
# whether a macro is still pushed. `pragmas` reads the headers and those lines, both preprocessed, and prints
# the pragmas that can turn a warning on.

BEGIN {
  # These concern one statement, or end in their header, or are kept, or mean nothing to clang.
  harmless = "^((no)?unroll(_and_jam)?|omp|pack|options|ms_struct|weak|comment|message|warning|float_control|(end)?region|mark" \
    "|STDC (FP_CONTRACT|FENV_ACCESS|CX_LIMITED_RANGE)" \
    "|GCC ((no)?unroll|ivdep|novector|target|optimize|(push|pop)_options)" \
    "|clang (loop|attribute|assume_nonnull|unsafe_buffer_usage|optimize|fp (contract|reassociate|reciprocal|exceptions)))([^a-z_]|$)"
}

!/[Pp]ragma/ { next }

pass == "macros" {
  if (match($0, /clang[ \t]+(deprecated|final|restrict_expansion)[ \t]*\(|include_alias/)) refuse(substr($0, RSTART))
  if (!match($0, /push_macro[ \t]*\([ \t]*\\?"[A-Za-z0-9_]+/)) next
  name = substr($0, RSTART, RLENGTH)
  sub(/.*"/, "", name)
  # With nothing to pop, the definition stays.
  if (!seen[name]++) {
    printf "#undef %s\n#define %s 271828\n#pragma pop_macro(\"%s\")\n", name, name, name
    printf "pybuild_pragma \"%s\" %s ;\n", name, name
  }
  next
}

$1 == "pybuild_pragma" && $3 != "271828" { refuse("push_macro(" $2 ")") }

sub(/^[ \t]*#pragma[ \t]+/, "") {
  gsub(/[ \t]+/, " ")
  if (/^(GCC|clang) (diagnostic|visibility) push/) pushed[$2, ++depth[$2]] = $0
  else if (/^(GCC|clang) (diagnostic|visibility) pop/) depth[$2] -= depth[$2] > 0
  else if (/^(GCC|clang) diagnostic (warning|error|fatal)/) raising = raising "#pragma " $0 "\n"
  else if (!/^(GCC|clang) diagnostic ignored/ && $0 !~ harmless) refuse($0)
}

END {
  for (kind in depth) if (depth[kind] && lasting == "") lasting = pushed[kind, depth[kind]]
  if (lasting == "") printf "%s", raising
  else print "a precompiled header would forget its includes' #pragma " lasting | "cat >&2"
  exit lasting == "" ? 0 : 3
}

function refuse(pragma) {
  if (lasting == "") lasting = pragma
}
