"""The shell script around a test. What it finds wrong becomes the exit code, which every cache obeys."""

import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from pybuild.analysis.figures import NUMBER, Limit
from pybuild.api.target import Target

LIMITS_VARIABLE = "TEST_METRIC_LIMITS"
# Built-in rules put these among runfiles, to set the environment of a program or a test.
_SETUP_SCRIPTS = "pybuild/rules/*/setup/*.sh"

# Absolute paths differ from one sandbox to the next, so they are worked out there, outside the action's key.
_START = rf"""_out=$(cd "$1" && pwd) _user='\u'; shift
export TEST_SRCDIR=${{PWD%/*}} TEST_TMPDIR=$_out/tmp TEST_UNDECLARED_OUTPUTS_DIR=$_out/outputs
export XML_OUTPUT_FILE=$_out/test.xml TEST_METRICS_FILE=$_out/metrics TEST_WARNINGS_OUTPUT_FILE=$_out/warnings
export TEST_PREMATURE_EXIT_FILE=$_out/exited_early TEST_INFRASTRUCTURE_FAILURE_FILE=$_out/infrastructure
export TEST_UNDECLARED_OUTPUTS_ANNOTATIONS_DIR=$_out/annotations
export RUNFILES_DIR=$TEST_SRCDIR HOME=${{HOME-$TEST_TMPDIR}} GTEST_TMP_DIR=$TEST_TMPDIR
export TMPDIR=${{TMPDIR-/tmp}} USER=${{USER-${{_user@P}}}}; export LOGNAME=${{LOGNAME-$USER}}
[[ -z $TEST_TOTAL_SHARDS ]] || export {{,G}}TEST_SHARD_STATUS_FILE="$_out/sharded"
command -p mkdir -p "$TEST_TMPDIR" "$TEST_UNDECLARED_OUTPUTS_DIR" "$_out/annotations"
for _setup in "$TEST_SRCDIR"/{_SETUP_SCRIPTS}; do [[ ! -e $_setup ]] || source "$_setup"; done
_fail() {{ printf 'FAILED: %s\n' "$1"; printf '%s\n' "$1" >>"$_out/failure"; _status=1; }}
"""
# The trap lets the shell wait for a test that has been told to end. Its own notice of a crash is dropped.
_RUN = """\
trap : TERM
{ "$@" 2>&1; _status=$?; } 2>/dev/null
PATH=/usr/bin:/bin
((_status <= 128)) || ! _signal=$(kill -l $_status 2>/dev/null) || echo "The test was killed by SIG$_signal."
if [[ $_status = 0 && -e $TEST_PREMATURE_EXIT_FILE ]]; then
  _fail 'the test exited before it had finished'
fi
if [[ $_status = 0 && $TEST_TOTAL_SHARDS && ! -e $TEST_SHARD_STATUS_FILE ]]; then
  _fail 'the test has a shard_count, but did not touch $TEST_SHARD_STATUS_FILE to say that it can shard'
fi
"""
# Another shard may report a figure that this one does not.
_CHECK_LIMITS = rf"""if [[ $_status = 0 ]]; then
  : >>"$TEST_METRICS_FILE"
  _broken=$(LC_ALL=C awk -F '\t' '
    function trim(text) {{ gsub(/^[ \t\r]+|[ \t\r]+$/, "", text); return text }}
    function is_number(text) {{ return text ~ /^{NUMBER}$/ }}
    function holds(a, relation, b) {{ return index(relation, a < b ? "<" : a > b ? ">" : "=") }}
    BEGIN {{ count = split(ENVIRON["{LIMITS_VARIABLE}"], limit, /[\t\n]/) }}
    NR == 1 {{ sub(/^\357\273\277/, "") }}
    NF > 1 {{
      name = trim($1) ""; value = trim(substr($0, length($1) + 2)); seen[name]
      for (i = 1; i < count; i += 3)
        if (name == limit[i] && !(is_number(value) && holds(value + 0, limit[i + 1], limit[i + 2] + 0)))
          print name " is " value ", and its limit is " limit[i + 1] " " limit[i + 2]
    }}
    END {{
      for (i = 1; i < count; i += 3)
        if (!(limit[i] in seen) && ENVIRON["TEST_TOTAL_SHARDS"] == "")
          print limit[i] " was not reported, and its limit is " limit[i + 1] " " limit[i + 2]
    }}' <"$TEST_METRICS_FILE") || _fail 'awk could not check the limits'
  [[ -z $_broken ]] || while IFS= read -r _line; do _fail "$_line"; done <<<"$_broken"
fi
"""
_START_COVERAGE = """\
export COVERAGE_DIR=$TEST_TMPDIR.coverage COVERAGE_OUTPUT_FILE=$_out/coverage.dat
export ROOT=${_out%/pybuild-out/*}; export COVERAGE_MANIFEST=$ROOT/$COVERAGE_MANIFEST
export LLVM_PROFILE_FILE=$COVERAGE_DIR/%4m.profraw
command -p mkdir "$COVERAGE_DIR"
"""
_COLLECT_COVERAGE = """\
[[ $_status != 0 ]] || (cd "$ROOT" && "$COVERAGE_COLLECTOR") || _fail 'its coverage could not be collected'
rm -rf "$COVERAGE_DIR"
"""
_END = """\
rm -rf "$TEST_TMPDIR" 2>/dev/null || { chmod -R u+rwx "$TEST_TMPDIR"; rm -rf "$TEST_TMPDIR"; }
exit $_status
"""


def test_script(*, limits: bool, coverage: bool) -> str:
    """Its arguments are the folder to write to, and the test's command line."""
    parts = [_START, _START_COVERAGE if coverage else "", _RUN]
    parts += (_CHECK_LIMITS if limits else "", _COLLECT_COVERAGE if coverage else "", _END)
    return "".join(parts)


def with_setup(argv: list[str], program: Target, exec_root: str) -> list[str]:
    """For a program that is not run as a test: a command line that first reads its setup scripts."""
    tree = program.files_to_run.tree
    scripts = sorted(Path(tree.on_disk(exec_root)).glob(_SETUP_SCRIPTS)) if tree else []
    sources = "".join(f"source {shlex.quote(str(script))}; " for script in scripts)
    return ["/bin/bash", "-c", f'{sources}exec "$@"', "run", *argv] if scripts else argv


def encode_limits(limits: Iterable[Limit]) -> str:
    return "\n".join("\t".join(limit) for limit in limits)


def limits_in(environment: Mapping[str, str]) -> list[Limit]:
    lines = environment.get(LIMITS_VARIABLE, "").split("\n")
    return [Limit(*fields) for line in lines if len(fields := line.split("\t")) == len(Limit._fields)]
