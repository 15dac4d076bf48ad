# usage: remote.sh LAYER FOLDER COMMAND...
# Runs a command on a remote worker, with the execution root at the path that the sandbox gives it.
# Its new files become the LAYER, as pybuild/sandbox/layer.py describes it.
# shellcheck shell=sh disable=SC2016
layer=$1 search=$PATH
PATH=/usr/bin:/bin:/usr/sbin:/sbin
shift
enter='set -e
  mount -t tmpfs tmpfs .root
  for top in /*; do
    if [ "$top" = /pybuild ]; then :
    elif [ -h "$top" ]; then cp -P "$top" .root
    elif [ -d "$top" ]; then mkdir ".root$top" && mount --rbind "$top" ".root$top"
    fi
  done
  mkdir -p .root/pybuild/execroot .root/pybuild/installations
  mount --rbind . .root/pybuild/execroot
  [ ! -d external ] || mount --rbind external .root/pybuild/installations
  exec chroot .root /bin/sh -c "$0" pybuild "$@"'
start=': >/pybuild/execroot/.entered && cd "/pybuild/execroot/$2" && PATH=$1 && shift 2 && exec "$@" 2>&1'
mkdir -p .root "$layer" "./$1"
find pybuild-work | sort >.before
unshare --map-root-user --mount /bin/sh -c "$enter" "$start" "$search" "$@" 2>/dev/null
status=$?
# A container refuses namespaces, but its root is its own. Only one command at a time can make the folder.
if [ ! -e .entered ] && mkdir /pybuild; then
  ln -s "$PWD" /pybuild/execroot && ln -s execroot/external /pybuild/installations &&
    /bin/sh -c "$start" pybuild "$search" "$@"
  status=$?
  rm -f /pybuild/execroot /pybuild/installations && rmdir /pybuild
fi
[ -e .entered ] || echo 'pybuild: this worker cannot show the work folder at its path'
: >"$layer/list"
find pybuild-work | sort | comm -13 .before - | while IFS= read -r new; do
  kind=file name=$((number += 1))-${new##*/}
  if [ -h "$new" ]; then kind=link name=$(readlink "$new")
  elif [ -d "$new" ]; then kind=folder name=
  else
    [ ! -x "$new" ] || kind=program
    mv "$new" "$layer/$name"
  fi
  printf '%s\0%s\0%s\0' "$kind" "${new#*/}" "$name" >>"$layer/list"
done
exit $status
