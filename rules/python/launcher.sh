#!/bin/bash
# Runs a Python program with the interpreter and the modules of its runfiles.
set -eu
main=%main%
python=%python%
checker=%checker%
arguments=(%arguments%)
imports=(%imports%)

self=$0
[[ $self == /* ]] || self=$PWD/$self
if [[ -e $self.runfiles/$main ]]; then
  runfiles=$self.runfiles
elif [[ $self == *.runfiles/* && -e ${self%.runfiles/*}.runfiles/$main ]]; then
  runfiles=${self%.runfiles/*}.runfiles
elif [[ -e ${RUNFILES_DIR:-/nonexistent}/$main ]]; then
  runfiles=$RUNFILES_DIR
else
  runfiles=$(readlink -f -- "$self").runfiles
fi
if [[ ! -e $runfiles/$main ]]; then
  echo "$0: cannot find its runfiles" >&2
  exit 1
fi

path=$runfiles
for folder in "${imports[@]}"; do
  path+=:$runfiles/$folder
done
# A safe path keeps the folder of the sources, with its undeclared modules, out of sys.path.
export RUNFILES_DIR=$runfiles PYTHONPATH=$path PYTHONSAFEPATH=1 PYTHONNOUSERSITE=1 PYTHONDONTWRITEBYTECODE=1
unset PYTHONHOME
if [[ $checker ]]; then
  # Most tests plainly have a runner or plainly need none, and are spared the checker's start.
  text=$(<"$runfiles/$main")
  if [[ $text == *"def test"* && $text != *.main\(* ]]; then
    "$runfiles/$python" -I -S -B "$runfiles/$checker" "$runfiles/$main"
  fi
fi
exec "$runfiles/$python" "$runfiles/$main" ${arguments[@]+"${arguments[@]}"} "$@"
