"""The workspace that the model edits. Each source is valid C, OpenCL C, and input for a script."""

FOLDERS = ["p", "p/sub", "q"]
SOURCES = [f"{folder}/{name}" for folder in FOLDERS for name in ("a.c", "b.c", "x.h", "y.h")]

# MARK defines a function whose name tells its place in the order, its word, and the flags in force.
MARK = """
#pragma once
#ifndef V
#define V 0
#endif
#ifdef __OPENCL_C_VERSION__
#define LANGUAGE __OPENCL_C_VERSION__
#define EMBED
#else
#define LANGUAGE c
#define EMBED __asm__(".incbin \\"data/data.h\\"");
#endif
#define PASTE(n, word, v, language) mark_##n##_##word##_##v##_##language##_
#define NAME(n, word, v, language) PASTE(n, word, v, language)
#define MARK(word) int NAME(__COUNTER__, word, V, LANGUAGE)(void) { return 0; }
"""
KERNEL = '#include "data/mark.h"\nMARK(kernel)\n#if __has_include("x.h")\n#include "x.h"\n#endif\n'


def source(word, includes=(), embeds=False, broken=False):
    lines = ["#pragma once", '#include "data/mark.h"', f"MARK({word})"]
    for name in includes:
        lines += [f'#if __has_include("{name}")', f'#include "{name}"', "#endif"]
    lines += ["EMBED"] if embeds else []
    lines += ["#error broken"] if broken else []
    return "\n".join(lines) + "\n"


# It pastes in each header, from the first folder that has it, and writes a depfile.
COMPILER = """#!/bin/sh
echo "$2:" > "$3"
read -r banner < "$0.runfiles/_main/tools/banner"
echo "$banner VERSION" > "$2"
while read -r word name; do
  case $word$name in
    MARK*) echo "$word" >> "$2" ;;
    '#include"'?.h'"')
      name=${name#?}; name=${name%?}
      for folder in p/sub p q; do
        [ -f "$folder/$name" ] || continue
        cat "$folder/$name" >> "$2"; echo "$2: $folder/$name" >> "$3"; break
      done
  esac
done < "$1"
"""
RULES = """
SALT = "%s"

def _library(ctx):
    headers = depset(ctx.files.hdrs, transitive = [dep[OutputGroupInfo].headers for dep in ctx.attr.deps])
    objects = []
    for src in ctx.files.srcs:
        name = "objects/" + src.path.replace("/", "_")
        out, depfile = [ctx.actions.declare_file(name + end) for end in (".o", ".d")]
        ctx.actions.run(
            executable = ctx.executable._compiler, arguments = [src.path, out.path, depfile.path],
            inputs = [src], outputs = [out, depfile], depfile = depfile, depfile_inputs = headers,
        )
        objects.append(out)
    folder = ctx.actions.declare_directory(ctx.label.name + ".dir")
    ctx.actions.run_shell(
        command = '[ $# = 0 ] || cp "$@" ' + folder.path,
        arguments = [out.path for out in objects], inputs = objects, outputs = [folder],
    )
    listing = ctx.actions.declare_file(ctx.label.name + ".list")
    names = ctx.actions.args().add(SALT).add(ctx.attr.note).add_all([folder], map_each = _name)
    ctx.actions.write(listing, names.set_param_file_format("multiline"))
    link = ctx.actions.declare_file(ctx.label.name + ".link")
    ctx.actions.symlink(output = link, target_file = listing)
    return [DefaultInfo(files = depset([folder, link])), OutputGroupInfo(headers = headers)]

def _name(file):
    return file.basename

library = rule(_library, attrs = {
    "srcs": attr.label_list(allow_files = True),
    "hdrs": attr.label_list(allow_files = True),
    "deps": attr.label_list(),
    "note": attr.string(),
    "_compiler": attr.label(default = ":compiler", executable = True, cfg = "exec"),
})

Notes = provider(fields = ["files"])

def _notes(target, ctx):
    note = ctx.actions.declare_file(ctx.label.name + ".note")
    ctx.actions.write(note, " ".join([ctx.rule.attr.note] + [f.path for f in ctx.rule.files.hdrs]) + "\\n")
    return [Notes(files = depset([note], transitive = [dep[Notes].files for dep in ctx.rule.attr.deps]))]

notes = aspect(_notes, attr_aspects = ["deps"])

def _restyle(settings, attr):
    return {"//command_line_option:define": ["STYLE=" + attr.style]}

restyle = transition(implementation = _restyle, inputs = [], outputs = ["//command_line_option:define"])

def _summary(ctx):
    files = ctx.attr.plain[Notes].files.to_list() + ctx.attr.restyled[0][Notes].files.to_list()
    out = ctx.actions.declare_file(ctx.label.name + ".txt")
    command = "cat %%s > %%s" %% (" ".join([file.path for file in files]), out.path)
    ctx.actions.run_shell(command = command, inputs = files, outputs = [out])
    return [DefaultInfo(files = depset([out]))]

summary = rule(_summary, attrs = {
    "plain": attr.label(aspects = [notes]),
    "restyled": attr.label(aspects = [notes], cfg = restyle),
    "style": attr.string(),
})
"""
TOOLS = """
package(default_visibility = ["//visibility:public"])
sh_binary(name = "compiler", srcs = ["compiler.sh"], data = ["banner"])
config_setting(name = "fancy", define_values = {"STYLE": "fancy"})
config_setting(name = "on_opencl", values = {"target.kind": "opencl"})
"""
DATA = """
load("@pybuild//rules:defs.bzl", "opencl_headers")
package(default_visibility = ["//visibility:public"])
cc_library(name = "c", textual_hdrs = ["mark.h", "data.h"])
opencl_headers(name = "cl", hdrs = ["mark.h"])
"""
PACKAGE = """
load("@pybuild//rules:defs.bzl", "opencl_bc_lib")
load("//tools:rules.bzl", "library", "summary")
package(default_visibility = ["//visibility:public"])
SRCS = glob(["**/*.c"], allow_empty = True)
HDRS = glob(["**/*.h"], allow_empty = True)
LINKED = {linked}
library(
    name = "lib", srcs = SRCS, hdrs = HDRS, deps = ["//q:lib"] if LINKED else [],
    note = select({{"//tools:fancy": "fancy", "//conditions:default": "plain"}}) +
           select({{"//tools:on_opencl": " opencl", "//conditions:default": ""}}),
)
genrule(name = "joined", srcs = [":lib"], outs = ["{out}"], cmd = "{cmd}", tags = {tags})
summary(name = "summary", plain = ":lib", restyled = ":lib", style = "{style}")
cc_library(name = "headers", hdrs = HDRS, includes = ["."])
cc_library(
    name = "c", srcs = SRCS, deps = [":headers", "//data:c"] + (["//q:headers"] if LINKED else []),
    copts = {copts}, linkstatic = True, tags = {tags},
)
opencl_bc_lib(
    name = "cl", srcs = ["kernel.cl"], hdrs = HDRS, includes = ["."], deps = ["//data:cl"],
    copts = {copts} + {cl_copts}, passes = [],
)
"""
COMMANDS = {
    "objects": "for f in $(SRCS); do [ ! -d $$f ] || cat /dev/null $$(find $$f -type f | sort); done > $@",
    "style": "echo $(STYLE) > $@",
    "picky": "if grep -rqF '(two)' $(SRCS); then exit 1; fi; echo fine > $@",
}
# `verdict` says when the test fails. Outside the sandbox it also fails while the world is broken.
TEST = """#!/bin/sh
read -r verdict < t/verdict
[ "$1" != outside ] || [ ! -e '{outside}/broken' ] || exit 1
case $verdict in
  never) ;;
  always) exit 1 ;;
  gpu) [ ! -e '{outside}/gpu' ] ;;
  network) [ "$(readlink /proc/self/ns/net)" != '{network}' ] ;;
esac
"""
TESTS = """
sh_test(name = "t", srcs = ["t.sh"], data = ["verdict"], args = {args}, tags = {tags})
genrule(
    name = "native", outs = ["native.txt"], tags = ["no-sandbox"],
    cmd = "true -march=native; cat '{outside}/cpuinfo' > $@",
)
"""
