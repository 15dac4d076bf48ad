# usage: check_symbols.sh READELF OUTPUT BINDINGS LIBRARY MODULES LOADED...
# Fails unless the library can start each of the Python modules, with the bindings' MLIR and no other.
# shellcheck shell=bash
readelf=$1 output=$2 bindings=$3 library=$4 modules=$5
shift 5

refuse() {
  echo "$*" >&2
  exit 1
}

for loaded; do
  needed=$("$readelf" --needed-libs "$loaded") || exit
  [[ $needed != *libMLIR.so* ]] ||
    refuse "extensions: $loaded loads libMLIR, and the bindings have their own: depend on a cc_library of its code instead"
done

exported=$("$readelf" --dyn-syms "$library") || exit
for module in $modules; do
  grep -q " PyInit_$module\$" <<<"$exported" ||
    refuse "extensions: nothing defines PyInit_$module: name the target as its module, as in PYBIND11_MODULE($module, m)"
done

# trait_names.c relies on this.
grep -qF 'IsTerminator<mlir::TypeID::get<mlir::OpTrait::IsTerminator>()::Empty>' "$bindings" ||
  refuse "bindings: $bindings does not name traits as GCC does, so it would not know those of the extensions"
: >"$output"
