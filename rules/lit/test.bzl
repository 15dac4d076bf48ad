"""The rule behind the `lit_test` macro."""

load("@platforms//host:constraints.bzl", "HOST_CPU")
load("//rules/general:words.bzl", "quote")
load("//rules/jit:launcher.bzl", "run_path", "write_launcher")

def _programs(ctx):
    """Returns the programs that RUN lines can name, by that name."""
    programs = {file.basename: file for file in ctx.files._llvm_helpers}
    named_by = {}
    for target in ctx.attr.tools:
        runnable = target[DefaultInfo].files_to_run
        files = [runnable.executable] if runnable and runnable.executable else target[DefaultInfo].files.to_list()
        if len(files) != 1:
            fail("%s is in `tools`, so it must be one program, but it is %d files" % (target.label, len(files)))
        name = target.label.name.rpartition("/")[2]
        if named_by.setdefault(name, target.label) != target.label:
            fail("two tools are named %s: %s and %s" % (name, named_by[name], target.label))
        programs[name] = files[0]
    return programs

def _expand(ctx, text):
    # RUN lines run in a scratch folder, from which a relative path would find nothing.
    text = text.replace("$(location ", "%{workspace}/$(rootpath ")
    return ctx.expand_location(text, ctx.attr.data + ctx.attr.tools)

def _lit_test(ctx):
    programs = _programs(ctx)
    triple = HOST_CPU + "-unknown-linux-gnu"
    plan = ctx.actions.declare_file(ctx.label.name + ".lit.json")
    ctx.actions.write(plan, json.encode({
        "source": ctx.file.src.short_path,
        "config": ctx.file.config.short_path if ctx.file.config else None,
        "llvm": ctx.file._opt.short_path.rpartition("/")[0],
        "programs": {name: file.short_path for name, file in programs.items()},
        "substitutions": {name: _expand(ctx, text) for name, text in ctx.attr.substitutions.items()},
        "features": ["system-linux", HOST_CPU, "target=" + triple] + ctx.attr.available_features,
        "triple": triple,
    }))

    python, script, config = ctx.file._python, ctx.file._run_lit, ctx.file._lit_config
    words = [quote(run_path(python)), "-I"] + [quote(run_path(file)) for file in (script, config, plan)]
    launcher = write_launcher(ctx, ["exec %s \"$@\"" % " ".join(words)])

    files = [python, script, config, plan, ctx.file.src, ctx.file._opt] + programs.values() + ctx.files.config + ctx.files.data
    runfiles = ctx.runfiles(files).merge_all([target[DefaultInfo].default_runfiles for target in ctx.attr.tools + ctx.attr.data])
    return [DefaultInfo(executable = launcher, runfiles = runfiles), RunEnvironmentInfo(environment = ctx.attr.env)]

lit_test = rule(
    implementation = _lit_test,
    doc = "Runs the RUN lines of one file with LLVM's lit. LLVM's programs, FileCheck, `not`, `count` and " +
          "`split-file` are on the path.",
    attrs = {
        "src": attr.label(doc = "The file with the RUN lines.", allow_single_file = True, mandatory = True),
        "tools": attr.label_list(doc = "More programs, which RUN lines call by the targets' names.", allow_files = True),
        "data": attr.label_list(doc = "Files that RUN lines read, such as `%S/Inputs/a.ll`.", allow_files = True),
        "substitutions": attr.string_dict(
            doc = "Text to replace in RUN lines. In a replacement, `$(location)` gives a file of `data` or `tools`.",
        ),
        "available_features": attr.string_list(doc = "More names that hold in REQUIRES, UNSUPPORTED and XFAIL."),
        "config": attr.label(doc = "A lit configuration to apply on top of the rule's.", allow_single_file = True),
        "env": attr.string_dict(doc = "Environment variables."),
        "_lit_config": attr.label(default = Label("//rules/lit:lit.cfg.py"), allow_single_file = True),
        "_llvm_helpers": attr.label_list(
            default = ["@llvm//:FileCheck", "@llvm//:count", "@llvm//:not", "@llvm//:split-file"],
            allow_files = True,
        ),
        "_opt": attr.label(default = "@llvm//:opt", allow_single_file = True),
        "_python": attr.label(default = "@python//:python", allow_single_file = True),
        "_run_lit": attr.label(default = Label("//rules/lit:run_lit.py"), allow_single_file = True),
    },
    test = True,
)
