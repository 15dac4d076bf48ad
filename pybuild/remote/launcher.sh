# usage: launcher.sh FOLDER NUMBER_OF_OUTPUTS OUTPUT... COMMAND...
# Makes a worker do what the sandbox does and the protocol leaves out: start in a folder below the
# outputs, keep both streams in order, and replace each link that leaves an output by what it names.
# Its text is part of every remote key, but for lines such as these.
# shellcheck shell=sh disable=SC2016
exec 2>&1
(cd "./$1" && shift $(($2 + 2)) && unset PWD OLDPWD && exec "$@") </dev/null
status=$? left=$2 PATH=/usr/bin:/bin
export PATH
shift 2
settle='top=$1; shift; for link do
  target=$(realpath -e "$link") || exit
  case $target/ in
    "$top"/*) case /$(readlink "$link")/ in //* | */../"${top##*/}"/*) ln -fnrs "$target" "$link"; esac ;;
    *) rm "$link" && cp -LR "$target" "$link" || exit
  esac
done'
for output do
  [ $((left -= 1)) -ge 0 ] || break
  if [ -h "./$output" ] || [ -d "./$output" ]; then
    find "./$output" -type l -exec sh -c "$settle" pybuild "$(pwd -P)/$output" {} + || rm -fr "./$output"
  fi
done
exit $status
