# usage: copy_bindings.sh PATCHELF FROM TO SEARCH_PATH MODULE...
# Copies modules of MLIR's bindings into another package. The extension modules get a new search path.
# shellcheck shell=bash
set -e
patchelf=$1 from=$2 to=$PWD/$3 search_path=$4
shift 4
(cd "$from" && cp --parents --no-preserve=mode --target-directory="$to" -- "$@")

for module; do
  [[ $module != *.so ]] || "$patchelf" --force-rpath --set-rpath "$search_path" "$to/$module"
done

# Every use of the bindings starts with this module.
start=_mlir_libs/__init__.py
{ echo 'from . import _named_mlir'; cat "$from/$start"; } >"$to/$start"
