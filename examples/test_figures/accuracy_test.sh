#!/bin/sh
# Each line of predictions.txt has a true class and a predicted one.
accuracy=$(awk '$1 == $2 { right++ } END { print int(100 * right / NR) }' predictions.txt)
printf 'accuracy\t%s\n' "$accuracy" >"$TEST_METRICS_FILE"
[ "$accuracy" -ge 75 ]
