"""Runs TableGen, with the attributes of the rules in LLVM's own Bazel files."""

load("//rules/cc:defs.bzl", "cc_library")
load("//rules/general:host.bzl", "is_pinned_tool", "pinned_if")
load("//rules/general:words.bzl", "operand", "quote")
load("//rules/jit:launcher.bzl", "run_path", "write_launcher")
load("//rules/target:bin_dirs.bzl", "bin_dirs")
load(":td_library.bzl", "DEPS_ATTR", "INCLUDES_ATTR", "td_info")

visibility("//rules/...")

# TableGen writes names into a depfile as they are, so one that has any of these would be misread.
_MAKE_SYNTAX = [" ", "\t", "#", "$", "\\"]

_COMMON = ("tags", "testonly", "visibility", "deprecation", "target_compatible_with", "compatible_with")

def _attributes(tool_configuration):
    return {
        "tblgen": attr.label(
            doc = "The generator, such as `@mlir//:mlir-tblgen` or `@llvm//:llvm-tblgen`.",
            executable = True,
            cfg = tool_configuration,
            allow_files = True,
            mandatory = True,
        ),
        "td_file": attr.label(doc = "The file that it reads.", allow_single_file = True, mandatory = True),
        "td_srcs": attr.label_list(doc = "Files that `td_file` includes.", allow_files = True),
        "includes": INCLUDES_ATTR,
        "deps": DEPS_ATTR,
        "runs": attr.string(doc = "`tbl_outs`, as JSON. The macro sets this."),
    }

def _inputs(ctx):
    """Returns the files that `td_file` may include, and the folders to search for them."""
    info = td_info(ctx, ctx.files.td_srcs, ctx.attr.includes + ["/"])
    beside = [ctx.file.td_file.dirname or "."]
    return info.transitive_sources, {folder: None for folder in beside + info.transitive_includes.to_list()}.keys()

def _gentbl(ctx):
    included, folders = _inputs(ctx)
    paths = "".join([file.path for file in included.to_list()])
    can_prune = not any([character in paths for character in _MAKE_SYNTAX])
    source, outputs, listed = ctx.file.td_file, list(ctx.outputs.outs), []
    for run in json.decode(ctx.attr.runs):
        own, outputs = outputs[:run["count"]], outputs[run["count"]:]
        arguments = run["options"] + [operand(source.path), "-o", own[0].path] + ["-I" + folder for folder in folders]
        files = {"inputs": depset([source], transitive = [included]), "outputs": own}
        if can_prune:
            depfile = ctx.actions.declare_file(own[0].basename + ".d", sibling = own[0])
            arguments += ["-d", depfile.path]
            files = {
                "inputs": [source],
                "outputs": own + [depfile],
                "depfile": depfile,
                "depfile_inputs": included,
                "depfile_attribute": "td_srcs",
            }
        ctx.actions.run(
            executable = ctx.executable.tblgen,
            arguments = arguments,
            use_default_shell_env = True,
            execution_requirements = pinned_if(is_pinned_tool(ctx.attr.tblgen)),
            mnemonic = "TdGenerate",
            progress_message = "Generating %{output}",
            **files
        )
        listed += own if run["listed"] else []
    return [DefaultInfo(files = depset(listed))]

gentbl = rule(
    implementation = _gentbl,
    doc = "Runs TableGen once for each entry of `tbl_outs`.",
    attrs = _attributes("exec") | {"outs": attr.output_list(doc = "The files of `tbl_outs`. The macro sets this.")},
)

def _among_runfiles(ctx, folder):
    folder += "/"
    for root in bin_dirs(ctx):
        folder = folder.removeprefix(root + "/")
    return "../" + folder.removeprefix("external/") if folder.startswith("external/") else "./" + folder

def _gentbl_test(ctx):
    included, folders = _inputs(ctx)
    shared = [run_path(ctx.file.td_file)] + ["-I" + _among_runfiles(ctx, folder) for folder in folders]
    lines = ["set -e"]
    for run in json.decode(ctx.attr.runs):
        words = [run_path(ctx.executable.tblgen)] + run["options"] + shared
        lines.append(" ".join([quote(word) for word in words]) + ' -o "${TEST_TMPDIR:-/tmp}/generated"')
    runfiles = ctx.runfiles([ctx.file.td_file, ctx.executable.tblgen], transitive_files = included)
    runfiles = runfiles.merge(ctx.attr.tblgen[DefaultInfo].default_runfiles)
    return [
        DefaultInfo(executable = write_launcher(ctx, lines), runfiles = runfiles),
        testing.ExecutionInfo(pinned_if(is_pinned_tool(ctx.attr.tblgen))),
    ]

gentbl_test = rule(
    implementation = _gentbl_test,
    doc = "Runs a generator as it is built for tests, with their assertions and sanitizers.",
    attrs = _attributes("target"),
    test = True,
)

def _is_strings(value):
    return type(value) in ("list", "tuple") and all([type(each) == "string" for each in value])

def _runs(name, tbl_outs):
    """Returns (options, files) for each run of the generator."""
    pairs = [(options, out) for out, options in tbl_outs.items()] if type(tbl_outs) == "dict" else tbl_outs
    runs = []
    for pair in pairs if type(pairs) in ("list", "tuple") else [pairs]:
        options, outs = pair if type(pair) in ("list", "tuple") and len(pair) == 2 else (None, None)
        outs = [outs] if type(outs) == "string" else outs
        if not (_is_strings(options) and _is_strings(outs) and outs):
            fail("tbl_outs of `%s` must be like {\"a.inc\": [\"-gen-x\"]} or [([\"-gen-x\"], \"a.inc\")], " % name +
                 "but it has %r" % (pair,))
        runs.append((list(options), list(outs)))
    if not runs:
        fail("tbl_outs of `%s` is empty" % name)
    return runs

def gentbl_filegroup(name, tblgen, td_file, tbl_outs, td_srcs = [], includes = [], deps = [], test = False, skip_opts = [], **kwargs):
    """The files that TableGen makes of one input. Each is made again only if a file that it read changes.

    Args:
      name: The name of the group. Each file has a label too.
      tblgen: The generator, such as `@mlir//:mlir-tblgen` or `@llvm//:llvm-tblgen`.
      td_file: The file that it reads.
      tbl_outs: The options for each file: `{"Ops.h.inc": ["-gen-op-decls"]}`, or `[(["-gen-op-decls"], "Ops.h.inc")]`.
        A run that writes several files names them in a list.
      td_srcs: Files that `td_file` includes.
      includes: Folders in which `include` looks: relative to the package, or to the repository with a
        leading `/`. The folder of `td_file` and the repository's root are always searched.
      deps: `td_library` targets, such as `@mlir//:td_files`.
      test: Whether to declare `<name>_test`, which runs `tblgen` as it is built for tests.
      skip_opts: A file that is made with one of these options is left out of the group.
      **kwargs: Attributes that every rule has, such as `visibility`.
    """
    runs = _runs(name, tbl_outs)
    plan = [
        {"options": options, "count": len(outs), "listed": not any([option in skip_opts for option in options])}
        for options, outs in runs
    ]
    attributes = dict(kwargs, tblgen = tblgen, td_file = td_file, td_srcs = td_srcs, includes = includes, deps = deps)
    gentbl(name = name, runs = json.encode(plan), outs = [out for _, outs in runs for out in outs], **attributes)
    if test:
        gentbl_test(name = name + "_test", runs = json.encode(plan), **attributes)

def gentbl_cc_library(name, tblgen, td_file, tbl_outs, td_srcs = [], includes = [], deps = [], strip_include_prefix = None, test = False, **kwargs):
    """A C++ library whose headers TableGen makes. Documentation, as from `-gen-op-doc`, is left out of it.

    Args:
      name: The library's name. The files alone are `<name>_filegroup`.
      tblgen: The generator, such as `@mlir//:mlir-tblgen` or `@llvm//:llvm-tblgen`.
      td_file: The file that it reads.
      tbl_outs: The options for each file: `{"Ops.h.inc": ["-gen-op-decls"]}`, or `[(["-gen-op-decls"], "Ops.h.inc")]`.
      td_srcs: Files that `td_file` includes.
      includes: Folders in which TableGen's `include` looks, as in `gentbl_filegroup`.
      deps: `td_library` targets, such as `@mlir//:td_files`.
      strip_include_prefix: What to take off the headers' paths, as in `cc_library`.
      test: Whether to declare `<name>_filegroup_test`, which runs `tblgen` as it is built for tests.
      **kwargs: `copts`, and attributes that every rule has, such as `visibility`.
    """
    files = name + "_filegroup"
    gentbl_filegroup(
        name = files,
        tblgen = tblgen,
        td_file = td_file,
        tbl_outs = tbl_outs,
        td_srcs = td_srcs,
        includes = includes,
        deps = deps,
        test = test,
        skip_opts = [option for options, _ in _runs(name, tbl_outs) for option in options if option.endswith(("-doc", "-docs"))],
        **{key: kwargs[key] for key in _COMMON if key in kwargs}
    )
    cc_library(
        name = name,
        hdrs = [":" + files] if strip_include_prefix else [],
        textual_hdrs = [":" + files],
        strip_include_prefix = strip_include_prefix,
        **kwargs
    )
