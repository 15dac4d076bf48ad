# The rest of a script that starts clang with plugins. build_tree.py writes the lines that set the variables.
# -cc1 must come first, and the driver warns of an option that a mere link leaves unused.
# shellcheck shell=bash disable=SC2154
# clang reads -mllvm before it loads a -fpass-plugin, so this loads them sooner, for their options.
plugins=("${options[@]#-fpass-plugin=}")
case $1 in
  -cc1)
    for plugin in "${plugins[@]}"; do options+=(-load "$plugin"); done
    exec "$program" "$@" "${options[@]}"
    ;;
  -cc1*) exec "$program" "$@" ;;
esac
options+=("${plugins[@]/#/-fplugin=}")
exec "$program" --start-no-unused-arguments "${options[@]}" --end-no-unused-arguments "$@"
