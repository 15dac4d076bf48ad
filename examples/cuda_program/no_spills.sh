#!/bin/sh
# Hands ptxas's figures to the report, and fails if a function spills.
cat "$@" >"$TEST_METRICS_FILE"
! grep 'spill_.*_bytes.[1-9]' "$@"
