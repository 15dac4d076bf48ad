#!/bin/bash
# Runs a benchmark in a folder of its own, and checks the accuracy that it writes there.
set -euo pipefail
shopt -s dotglob nullglob

@SETTINGS@

# A benchmark writes where it runs, and reads by paths relative to the same folder: so mirror the runfiles.
runfiles=$PWD
scratch=$(mktemp -d "${TEST_TMPDIR:-${TMPDIR:-/tmp}}/dnn.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
for repository in "${runfiles%/*}"/*; do
  [[ $repository == "$runfiles" ]] || ln -s "$repository" "$scratch"
done
mkdir "$scratch/${runfiles##*/}"
cd "$scratch/${runfiles##*/}"
for entry in "$runfiles"/*; do
  [[ $entry == */final_accuracy ]] || ln -s "$entry" .
done

# Tests run side by side, each counted as one job.
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-1}

# The file is rewritten after every batch, so a crash leaves a plausible number in it.
status=0
"$runfiles/$benchmark" "${benchmark_args[@]}" "$@" || status=$?
if ((status)); then
  echo "error: $benchmark ended with status $status" >&2
  exit 1
fi
"$runfiles/$checker" final_accuracy "${checker_args[@]}"
