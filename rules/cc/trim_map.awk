# usage: awk -f trim_map.awk MAP SOURCE OUTPUT DEPFILE [whole]
# Copies a module map from layering.bzl, less the headers that one source cannot be asked about. clang checks only the
# includes in the source and in its target's own headers, so those that none of these names are left out.
# A folder stands for the names that they include. clang passes over those that the folder lacks.

BEGIN {
  is_unclear = ARGV[5] == "whole"
  while ((getline line < ARGV[1]) > 0) {
    lines[++count] = line
    if (line ~ /^module /) modules++
    if (!match(line, /textual header "/)) continue
    path = substr(line, RSTART + RLENGTH)
    sub(/^([.][.]\/)*/, "", path)
    sub(/"$/, "", path)
    names[count] = base_name(path)
    # The target's own module is the last of four.
    if (modules == 4) own[names[count], ++owned[names[count]]] = path
  }

  printf "output:" > ARGV[4]
  files[found = 1] = ARGV[2]
  for (at = 1; at <= found; at++) scan(files[at])
  for (at = 1; at <= count; at++) {
    if (lines[at] ~ /^module /) is_offered = lines[at] ~ /"direct dependencies"/
    if (sub(/^  \/\/ folder /, "", lines[at])) expand(lines[at])
    else if (is_unclear || !(at in names) || names[at] in named) print lines[at] > ARGV[3]
  }
}

# Two installations may have one header, as MLIR's has LLVM's. If an offered folder has it, either copy will do.
function expand(folder,    each, name) {
  for (each = 1; each <= spellings; each++) {
    name = spelled[each]
    if (is_offered && is_installed(folder "/" name)) is_held[name] = 1
    if (is_offered || !(name in is_held)) print "  textual header \"" folder "/" name "\"" > ARGV[3]
  }
}

function is_installed(path,    line, status) {
  sub(/^([.][.]\/)*/, "", path)
  # A name without an extension may be a folder's, and to read that would end awk.
  if (path !~ /^external\/.*[^.\/][.][A-Za-z]+$/) return 0
  status = getline line < path
  close(path)
  return status >= 0
}

function base_name(path) {
  sub(/.*\//, "", path)
  return path
}

function scan(file,    line, name, each) {
  name = file
  gsub(/[ #]/, "\\\\&", name)
  gsub(/[$]/, "$$", name)
  printf " %s", name > ARGV[4]

  file = "./" file
  while ((getline line < file) > 0) {
    # As in `#include MACRO`.
    if (line ~ /(#|%:)[ \t]*(include|import)/ && line !~ /(include|include_next|import)[ \t]*["<][^">]*[">]/) is_unclear = 1
    while (match(line, /(include|include_next|import)[ \t]*["<][^">]*/)) {
      name = substr(line, RSTART, RLENGTH)
      line = substr(line, RSTART + RLENGTH)
      sub(/^[^"<]*["<]/, "", name)
      if (name !~ /\\/ && !is_spelled[name]++) spelled[++spellings] = name
      name = base_name(name)
      if (name in named) continue
      named[name] = 1
      for (each = 1; each <= owned[name]; each++) files[++found] = own[name, each]
    }
  }
  close(file)
}
