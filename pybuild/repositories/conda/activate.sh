#!/bin/bash
# usage: pybuild-activate COMMAND...
# Runs it with the variables that the packages of this folder set. One that was set before keeps its value,
# unless they only add to it, or it belongs to another conda environment.
pybuild_command=("$@")
set --
declare -A pybuild_given
for pybuild_name in $(compgen -e); do
  [[ ${CONDA_PREFIX-} && ${!pybuild_name} == *"$CONDA_PREFIX"* ]] || pybuild_given[$pybuild_name]=${!pybuild_name}
done
unset 'pybuild_given[CONDA_PREFIX]' 'pybuild_given[PWD]' 'pybuild_given[OLDPWD]'

export CONDA_PREFIX=${0%/*}
# The variables of env_vars.d.
for pybuild_script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
  # shellcheck disable=SC1090
  [[ ! -f $pybuild_script ]] || . "$pybuild_script" </dev/null >&2
done

for pybuild_name in "${!pybuild_given[@]}"; do
  pybuild_value=${pybuild_given[$pybuild_name]}
  [[ ":${!pybuild_name-}:" == *[:\ ]"$pybuild_value"[:\ ]* ]] || export "$pybuild_name=$pybuild_value"
done
exec "${pybuild_command[@]}"
