#!/bin/bash
# Runs a benchmark in a folder of its own, and checks the accuracy that it writes there.
set -euo pipefail
shopt -s dotglob nullglob

# The rule fills these in.
declare benchmark checker cores
declare -a benchmark_args checker_args
# @SETTINGS@

# The trap is set only once there is a new folder, and knows it by a path that no `cd` changes.
runfiles=$PWD
temporary=${TEST_TMPDIR:-${TMPDIR:-/tmp}}
[[ $temporary == /* ]] || temporary=$PWD/$temporary
scratch=$(mktemp -d "$temporary/dnn.XXXXXX") || exit
readonly scratch
trap 'rm -rf -- "${scratch:?}"' EXIT

# A benchmark writes where it runs, and reads by paths relative to the same folder: so mirror the runfiles.
for repository in "${runfiles%/*}"/*; do
  [[ $repository == "$runfiles" ]] || ln -s "$repository" "$scratch"
done
mkdir "$scratch/${runfiles##*/}"
cd "$scratch/${runfiles##*/}"
for entry in "$runfiles"/*; do
  [[ $entry == */final_accuracy ]] || ln -s "$entry" .
done

# Tests run side by side, each on the cores that it has reserved.
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$cores}

# The file is rewritten after every batch, so a crash leaves a plausible number in it.
status=0
"$runfiles/$benchmark" "${benchmark_args[@]}" "$@" || status=$?
if ((status)); then
  echo "error: $benchmark ended with status $status" >&2
  exit 1
fi
"$runfiles/$checker" final_accuracy "${checker_args[@]}"
