# usage: awk -f find_layouts.awk HEADER...
# Prints the headers in which NDEBUG decides whether a class has a field, a virtual function or an enumerator.

FNR == 1 { conditions = guards = depth = in_comment = is_continued = 0; statement = "" }

{ line = code_of($0) }

is_continued || line ~ /^[ \t]*#/ {
  if (!is_continued) follow_directive(line)
  is_continued = line ~ /\\$/
  next
}

{
  while (match(line, /[;{}]/)) {
    mark = substr(line, RSTART, 1)
    piece = substr(line, 1, RSTART - 1)
    line = substr(line, RSTART + 1)
    add(piece)
    end_statement(mark)
  }
  add(line)
}

# Without comments and literals, which may hold braces.
function code_of(text,    code, token) {
  while (1) {
    if (in_comment && !match(text, /\*\//)) return code
    if (in_comment) text = substr(text, RSTART + 2)
    in_comment = 0
    if (!match(text, /\/[\/*]|"([^"\\]|\\.)*"|'([^'\\]|\\.)'/)) return code text
    code = code substr(text, 1, RSTART - 1) " "
    token = substr(text, RSTART, RLENGTH)
    text = substr(text, RSTART + RLENGTH)
    if (token == "//") return code
    in_comment = token == "/*"
  }
}

# `guards` counts the open conditions that test NDEBUG.
function follow_directive(text) {
  if (text ~ /^[ \t]*#[ \t]*if/) is_guard[++conditions] = 0
  if (text ~ /^[ \t]*#[ \t]*(el)?if.*NDEBUG/ && !is_guard[conditions]) guards += is_guard[conditions] = 1
  if (text ~ /^[ \t]*#[ \t]*endif/) guards -= is_guard[conditions--]
}

function add(text) {
  statement = statement " " text
  # A class that is itself guarded has one layout wherever it exists.
  if (depth && guards > guards_at[depth] && text ~ /[^ \t]/) is_guarded = 1
}

function end_statement(mark,    words) {
  words = statement " "
  gsub(/(public|protected|private) *:/, " ", words)
  while (gsub(/<[^<>]*>/, " ", words)) continue
  if (is_guarded && takes_room(words, scope[depth]) && !printed[FILENAME]++) print FILENAME
  if (mark == "{") {
    scope[++depth] = words ~ / enum [^(]*$/ ? "enum" : words ~ / (class|struct|union) [^(]*$/ ? "class" : "other"
    guards_at[depth] = guards
  }
  if (mark == "}") depth--
  statement = ""
  is_guarded = 0
}

function takes_room(words, around) {
  if (around != "class") return around == "enum"
  if (words ~ / (virtual|override|final) /) return 1
  sub(/=.*/, "", words)
  return words ~ /[A-Za-z]/ && words !~ /[()]| (class|enum|friend|operator|static|struct|typedef|using)[^A-Za-z0-9_]/
}
