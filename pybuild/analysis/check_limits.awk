# Reads a test's figures, and prints a line for each limit that they break.
# TEST_METRIC_LIMITS has a line for each limit: the figure, the relation and the number, with tabs between.

function trim(text) { gsub(/^[ \t\r]+|[ \t\r]+$/, "", text); return text }
function is_number(text) { return text ~ /^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$/ }
function holds(a, relation, b) { return index(relation, a < b ? "<" : a > b ? ">" : "=") }

BEGIN { count = split(ENVIRON["TEST_METRIC_LIMITS"], limit, /[\t\n]/) }
NR == 1 { sub(/^\357\273\277/, "") }
NF > 1 {
  name = trim($1) ""; value = trim(substr($0, length($1) + 2)); seen[name]
  for (i = 1; i < count; i += 3)
    if (name == limit[i] && !(is_number(value) && holds(value + 0, limit[i + 1], limit[i + 2] + 0)))
      print name " is " value ", and its limit is " limit[i + 1] " " limit[i + 2]
}
END {
  # Another shard may report a figure that this one does not.
  for (i = 1; i < count; i += 3)
    if (!(limit[i] in seen) && ENVIRON["TEST_TOTAL_SHARDS"] == "")
      print limit[i] " was not reported, and its limit is " limit[i + 1] " " limit[i + 2]
}
