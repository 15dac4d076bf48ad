# Reads a module as LLVM prints it, for link_kernel.sh. The variable `step` says what to write:
#
#   names      each name that the module defines or declares
#   formats    each format of printf, after its number
#   gathered   the module, fit for an AMD `chip`, its `features` and `code_object`, with the definitions of `names` set aside
#   fitted     the module, as fit, with one copy of each kernel
#   global_constants   the module, with all that was in NVIDIA's constant memory in its global memory
#   roots      for each root, the name that it was made for and the name that this has after linking
#   bound      the module without its roots, with each use of the first of such a pair in `names` made one of the second

BEGIN {
  NAME = "@[-a-zA-Z$._0-9]+"
  step = ENVIRON["step"]
  while ((getline line < ENVIRON["names"]) > 0) if (split(line, words, " ")) listed[words[1]] = words[2]
}

{
  subject = ""
  if (/^(define|declare|@)/ && match($0, NAME "( = |[(])")) subject = substr($0, RSTART + 1, RLENGTH - 1)
  sub(/( = |[(])$/, "", subject)
}

step == "names" && subject != "" { print subject }
step == "formats" { find_formats() }
step == "gathered" { set_aside() }
step == "fitted" && /^define / && subject ~ /^__clang_ocl_kern_imp_/ { hide_body() }
step == "gathered" || step == "fitted" { fit_for_chip(); print }
step == "global_constants" { print in_global_memory($0) }
step == "roots" && /^@root\.of\./ { print substr(subject, length("root.of.") + 1), last_name() }
step == "bound" && !/^@"?root\.of\./ && !(/^declare |^@[^ ]* = external / && is_renamed(subject)) { print renamed($0) }

END { printf "%s", declarations }

function find_formats(    count, nodes) {
  if (/^!llvm\.printf\.fmts = /) for (count = split($0, nodes, /[{, }]+/); count; count--) is_format[nodes[count]] = 1
  else if ($1 in is_format) print substr($0, index($0, "\"") + 1)
}

function last_name(    rest) {
  rest = $0
  sub(/.*@/, "@", rest)
  match(rest, NAME)
  return substr(rest, 2, RLENGTH - 1)
}

function replaced(text, old, new,    at) {
  at = index(text, old)
  return substr(text, 1, at - 1) new substr(text, at + length(old))
}

# The definition takes another name, which its aliases follow. Calls keep the old one, which is then undefined.
function set_aside(    space) {
  if (/^@[^"]* alias / && (last_name() in listed)) $0 = replaced($0, "ptr @" last_name(), "ptr @aside." last_name())
  if (subject == "" || !(subject in listed) || /^declare |^(define|@[^ ]* =) (internal|private|external) /) return
  if (/^define |^@[^"]* alias /) {
    declarations = declarations "declare void @" subject "()\n"
  } else {
    space = match($0, /addrspace[(][0-9]+[)] (global|constant) /) ? substr($0, RSTART, RLENGTH) : "global "
    declarations = declarations "@" subject " = external " space "i8\n"
  }
  $0 = replaced($0, "@" subject, "@aside." subject)
  sub(/,? comdat([(][^)]*[)])?/, "")
}

# A function that names features gets no others from the command line, and could have another wavefront size than its
# caller. One that was compiled for another chip would be generated for that.
function fit_for_chip() {
  if (ENVIRON["chip"] == "") return
  if (/^attributes .*"target-cpu"=/ && !index($0, "\"target-cpu\"=\"" ENVIRON["chip"] "\"")) {
    gsub(/"target-(cpu|features)"="[^"]*"/, "\"retargeted\"")
  } else if (/^attributes /) {
    gsub(/[-+]wavefrontsize(32|64),|,?[-+]wavefrontsize(32|64)/, "")
    sub(/"target-features"="/, "&" ENVIRON["features"] ",")
    sub(/,"/, "\"")
  }

  # Code objects 5 and 6 pass a kernel the same arguments.
  if (ENVIRON["code_object"] >= 500 && /^![0-9]+ = .*"amd(hsa|gpu)_code_object_version", i32 [56]00/) {
    sub(/i32 [56]00/, "i32 " ENVIRON["code_object"])
  }
}

# clang 21 exports each kernel's body as a function too. That doubles the code, and draws a warning if the kernel has
# local memory.
function hide_body() {
  sub(/^define ((weak|linkonce)(_odr)? |internal |dso_local |hidden |protected )*/, "define internal ")
}

function is_renamed(name) { return (name in listed) && listed[name] != name }

# A quote within a string is written as \22, so every other piece is outside of one.
function renamed(text,    count, pieces, at, rest, name, result) {
  count = split(text, pieces, "\"")
  for (at = 1; at <= count; at++) {
    for (rest = pieces[at]; at % 2 && match(rest, NAME); rest = substr(rest, RSTART + RLENGTH)) {
      name = substr(rest, RSTART + 1, RLENGTH - 1)
      result = result substr(rest, 1, RSTART) (is_renamed(name) ? listed[name] : name)
    }
    result = result rest (at < count ? "\"" : "")
  }
  return result
}

function in_global_memory(text,    count, pieces, at, result) {
  count = split(text, pieces, "\"")
  for (at = 1; at <= count; at++) {
    if (at % 2) gsub(/addrspace[(]4[)]/, "addrspace(1)", pieces[at])
    result = result pieces[at] (at < count ? "\"" : "")
  }
  return result
}
