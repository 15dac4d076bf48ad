#!/bin/sh
# with_devices.sh FOLDER 'NAME...' COMMAND...: runs COMMAND in a mount namespace of its own, whose /dev has no
# device of this machine's but the usual ones, and a stand-in for each NAME.
set -eu
# shellcheck disable=SC2016
exec unshare --map-root-user --mount sh -euc '
  dev=$1 names=$2
  shift 2
  mount -t tmpfs none "$dev"
  mkdir "$dev/pts" "$dev/shm"
  ln -s /proc/self/fd "$dev/fd"
  for name in null zero full random urandom; do
    touch "$dev/$name"
    mount --bind "/dev/$name" "$dev/$name"
  done
  for name in $names; do
    touch "$dev/$name"
    mount --bind /dev/null "$dev/$name"
  done
  mount --rbind "$dev" /dev
  exec "$@"' with_devices "$@"
