# shellcheck shell=bash
# Runs one test. What it finds wrong becomes the exit code, which every cache obeys.
#
#   bash -c "$(<run_test.sh)" test FOLDER COVERAGE LIMITS COMMAND...
#
# FOLDER takes all that the test writes. COVERAGE is empty unless that is collected, and LIMITS is empty or the
# text of check_limits.awk. Lines that start with '#' are left out of the command, and so out of its key.

_stop() { printf 'FAILED: the test was not started: %s\n' "$1"; exit 1; }
_fail() { printf 'FAILED: %s\n' "$1"; printf '%s\n' "$1" >>"$_out/failure"; _status=1; }

# Absolute paths differ from one sandbox to the next, so they are worked out here, outside the key.
_start=$PWD _user='\u'
[[ -d $1 ]] || command -p mkdir -p -- "$1" || _stop "cannot make '$1'"
CDPATH='' cd -- "$1" || _stop "cannot enter '$1'"
readonly _out=$PWD _coverage=$2 _limits=$3
cd -P . || _stop "cannot enter '$1'"
readonly _real_out=$PWD
shift 3 || _stop 'it has no command'

# Only `_own` is ever removed. Without -p, mkdir succeeds only if it made each of them itself.
_tmp=tmp
while [[ -e $_tmp || -L $_tmp ]]; do _tmp+=_; done
readonly _own=("$_tmp" ${_coverage:+"$_tmp.coverage"})
_new=("${_own[@]}")
for _name in outputs annotations; do [[ -d $_name ]] || _new+=("$_name"); done
command -p mkdir "${_new[@]}" || _stop "cannot make its folders in $_out"
cd "$_start" || _stop "cannot enter $_start"
unset OLDPWD

export TEST_SRCDIR=${PWD%/*} TEST_TMPDIR=$_out/$_tmp TEST_UNDECLARED_OUTPUTS_DIR=$_out/outputs
export XML_OUTPUT_FILE=$_out/test.xml TEST_METRICS_FILE=$_out/metrics TEST_WARNINGS_OUTPUT_FILE=$_out/warnings
export TEST_PREMATURE_EXIT_FILE=$_out/exited_early TEST_INFRASTRUCTURE_FAILURE_FILE=$_out/infrastructure
export TEST_UNDECLARED_OUTPUTS_ANNOTATIONS_DIR=$_out/annotations
export RUNFILES_DIR=$TEST_SRCDIR HOME=${HOME-$TEST_TMPDIR} GTEST_TMP_DIR=$TEST_TMPDIR
export TMPDIR=${TMPDIR-/tmp} USER=${USER-${_user@P}}
export LOGNAME=${LOGNAME-$USER}
[[ -z $TEST_TOTAL_SHARDS ]] || export {,G}TEST_SHARD_STATUS_FILE="$_out/sharded"
for _setup in "$TEST_SRCDIR"/pybuild/rules/*/setup/*.sh; do
  # shellcheck source=/dev/null
  [[ ! -e $_setup ]] || source "$_setup" || _stop "$_setup failed"
done
if [[ $_coverage ]]; then
  export ROOT=${_out%/pybuild-out/*} COVERAGE_DIR=$_out/$_tmp.coverage COVERAGE_OUTPUT_FILE=$_out/coverage.dat
  export COVERAGE_MANIFEST=$ROOT/$COVERAGE_MANIFEST LLVM_PROFILE_FILE=$COVERAGE_DIR/%4m.profraw
fi

# The trap lets the shell wait for a test that has been told to end. Its own notice of a crash is dropped.
trap : TERM
{ "$@" 2>&1; _status=$?; } 2>/dev/null
PATH=/usr/bin:/bin
((_status <= 128)) || ! _signal=$(kill -l "$_status" 2>/dev/null) || echo "The test was killed by SIG$_signal."
if [[ $_status = 0 && -e $TEST_PREMATURE_EXIT_FILE ]]; then
  _fail 'the test exited before it had finished'
fi
if [[ $_status = 0 && $TEST_TOTAL_SHARDS && ! -e $TEST_SHARD_STATUS_FILE ]]; then
  _fail "the test has a shard_count, but did not touch \$TEST_SHARD_STATUS_FILE to say that it can shard"
fi
if [[ $_status = 0 && $_limits ]]; then
  _figures=$TEST_METRICS_FILE
  [[ -e $_figures ]] || _figures=/dev/null
  # On Debian `awk` is a link through /etc, which a remote worker may not show.
  for _awk in awk mawk gawk; do ! hash "$_awk" 2>/dev/null || break; done
  _broken=$(LC_ALL=C "$_awk" -F '\t' "$_limits" <"$_figures") || _fail 'awk could not check the limits'
  [[ -z $_broken ]] || while IFS= read -r _line; do _fail "$_line"; done <<<"$_broken"
fi
if [[ $_status = 0 && $_coverage ]]; then
  (cd "$ROOT" && "$COVERAGE_COLLECTOR") || _fail 'its coverage could not be collected'
fi

# The test may have put a link in place of a folder, or a hard link to another's file inside one.
if cd -P "$_out" 2>/dev/null && [[ $PWD = "$_real_out" ]] && ! rm -rf "${_own[@]}" 2>/dev/null; then
  find "${_own[@]}" -type d ! -perm -700 -exec chmod u+rwx {} \; 2>/dev/null
  rm -rf "${_own[@]}"
fi
exit "$_status"
