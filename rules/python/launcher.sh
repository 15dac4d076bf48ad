#!/bin/bash
# Runs a Python program with the interpreter and the modules of its runfiles.
set -eu
main=%main%
python=%python%
environment=%environment%
options=(%options%)
is_native=%is_native%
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

path=
for folder in "${imports[@]}"; do
  path+=${path:+:}$runfiles${folder:+/}$folder
done
export RUNFILES_DIR=$runfiles PYTHONPATH=$path PYTHONNOUSERSITE=1 PYTHONDONTWRITEBYTECODE=1
unset PYTHONHOME
# For an interpreter that may not know -P. Unlike that, it reaches the programs that this one starts.
[[ ${options-} ]] || export PYTHONSAFEPATH=1

main=$runfiles/$main
python=$runfiles/$python
command=()
if [[ $environment ]]; then
  # Its real folder is the one that libraries see, and that conda's packages were told.
  prefix=$(cd -P -- "$runfiles/$environment" && pwd)
  python=$prefix/bin/python3
  export PATH=$prefix/bin:$PATH
  [[ $main != "$runfiles/$environment"/* ]] || main=$prefix${main#"$runfiles/$environment"}
fi
if [[ $environment && -d $prefix/conda-meta ]]; then
  IFS= read -r recorded <"$prefix/pybuild-packages.txt"
  if [[ $recorded == "# /proc/self/cwd/"* && -e $prefix/ssl/cacert.pem ]]; then
    # A remote executor's prefix is lost when the program changes its folder.
    export PYTHONTZPATH=${PYTHONTZPATH-$prefix/share/zoneinfo} SSL_CERT_FILE=${SSL_CERT_FILE-$prefix/ssl/cacert.pem}
  elif [[ ! -L $runfiles/$environment && -e $prefix/pybuild-relocate.py ]]; then
    # A release has a copy, where a build has a link. If it cannot be written, that is said.
    [[ $recorded == "# $prefix" && ! -e $prefix/pybuild-moving ]] || "$python" -I -B "$prefix/pybuild-relocate.py" || true
  fi
  if [[ -e $prefix/pybuild-activate ]]; then
    command=("$prefix/pybuild-activate")
  else
    export CONDA_PREFIX=$prefix
  fi
fi

if [[ $checker ]]; then
  # Most tests plainly have a runner or plainly need none, and are spared the checker's start.
  text=$(<"$main")
  if [[ $text == *"def test"* && $text != *.main\(* ]]; then
    "$python" -I -S -B "$runfiles/$checker" "$main"
  fi
fi
[[ $is_native ]] || command+=("$python" ${options[@]+"${options[@]}"})
command+=("$main")
exec "${command[@]}" ${arguments[@]+"${arguments[@]}"} "$@"
