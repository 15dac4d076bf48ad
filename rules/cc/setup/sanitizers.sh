# `pybuild test` and `pybuild run` read this when a sanitized program is among the runfiles.
# shellcheck shell=bash

# An abort stops a debugger, and fails a RUN line that expects an error with `not`.
_options=halt_on_error=1:abort_on_error=1
_symbolizer=${BASH_SOURCE[0]%/pybuild/rules/*}/llvm/bin/llvm-symbolizer
[[ ! -x $_symbolizer ]] || _options+=":external_symbolizer_path='$_symbolizer'"

# Of two values the later wins, so the user's own come last.
export ASAN_OPTIONS=$_options${ASAN_OPTIONS:+:$ASAN_OPTIONS}
export TSAN_OPTIONS=$_options${TSAN_OPTIONS:+:$TSAN_OPTIONS}
export UBSAN_OPTIONS=$_options:print_stacktrace=1${UBSAN_OPTIONS:+:$UBSAN_OPTIONS}
