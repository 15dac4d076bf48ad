# usage: awk -v macros=0|1 -f leading_includes.awk < SOURCE
# Prints how many lines of a C++ source hold its leading includes. They are comments and directives, with #define
# only if `macros` is 1, and end outside any #if. It stops at whatever it is not sure of: fewer lines are never wrong.

NR == 1 { sub(/^\357\273\277/, "") }

{
  sub(/\r$/, "")
  line = line $0
  if (line ~ /\r|\?\?\/|\\[ \t]+$/) exit
  if (sub(/\\$/, "", line)) next
  code = without_comments(line)
  line = ""
  if (code !~ /^[ \t]*$/ && !is_directive(code)) exit
  if (has_include && !depth && !in_comment) {
    count = NR
    has_include = 0
  }
}

END { print count + 0 }

function without_comments(text,    code, end) {
  while (text != "") {
    if (in_comment) {
      if (!(end = index(text, "*/"))) break
      text = substr(text, end + 2)
      in_comment = 0
    } else if (match(text, /"([^"\\]|\\.)*"|'([^'\\]|\\.)*'|\/[*\/]/)) {
      code = code substr(text, 1, RSTART - 1) " "
      end = substr(text, RSTART, RLENGTH)
      text = substr(text, RSTART + RLENGTH)
      if (end == "//") break
      if (end == "/*") in_comment = 1
      else code = code "literal"
    } else {
      return code text
    }
  }
  return code
}

function is_directive(code,    name) {
  if (!sub(/^[ \t]*#[ \t]*/, "", code) || !match(code, /^[a-z_]+/)) return 0
  name = substr(code, 1, RLENGTH)
  if (name == "include") has_include = 1
  else if (name ~ /^if(n?def)?$/) depth++
  else if (name == "endif") return depth-- > 0
  else if (name == "define") return macros
  else return name ~ /^(undef|else|elif(n?def)?|error)$/
  return 1
}
