"""The rule behind the `lit_test` macro."""

load("@platforms//host:constraints.bzl", "HOST_CPU")
load("//rules/general:host.bzl", "BY_PROCESSOR")
load("//rules/general:words.bzl", "quote")
load("//rules/jit:launcher.bzl", "run_path", "write_launcher")
load("//rules/llvm:loading.bzl", "PLUGIN_OPTIONS", "PluginInfo")
load("//rules/shell:runfiles.bzl", "gather_runfiles")

visibility("//rules/...")

def _programs(ctx):
    """Returns the programs that RUN lines can name, by that name."""
    programs = {file.basename: file for file in ctx.files._llvm_helpers}

    # The runner was renamed in LLVM 20.
    programs |= {file.basename.replace("-cpu-", "-"): file for file in ctx.files.mlir_files if ".so" not in file.basename}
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
    return ctx.expand_location(text, ctx.attr.data + ctx.attr.tools + ctx.attr.plugins)

def _config_value(ctx, value):
    if type(value) == "list":
        return [_expand(ctx, each) if type(each) == "string" else each for each in value]
    return _expand(ctx, value) if type(value) == "string" else value

def _lit_test(ctx):
    programs = _programs(ctx)
    plugins = [target[PluginInfo] for target in ctx.attr.plugins]
    triple = HOST_CPU + "-unknown-linux-gnu"
    plan = ctx.actions.declare_file(ctx.label.name + ".lit.json")
    ctx.actions.write(plan, json.encode({
        "source": ctx.file.src.short_path,
        "config": ctx.file.config.short_path if ctx.file.config else None,
        "llvm": ctx.file._any_program.short_path.rpartition("/")[0],
        "programs": {name: file.short_path for name, file in programs.items()},
        "promised": ["opt"] + (["mlir-opt", "mlir-runner", "mlir-translate"] if ctx.attr.mlir_files else []),
        "libraries": [file.short_path for file in ctx.files.mlir_files + ctx.files.data + ctx.files.plugins if ".so" in file.basename],
        "plugins": [(plugin.library.short_path, plugin.entry_points.short_path) for plugin in plugins],
        "plugin_options": PLUGIN_OPTIONS if all([plugin.suits_clang for plugin in plugins]) else PLUGIN_OPTIONS | {"clang": {}},
        "config_values": {name: _config_value(ctx, json.decode(text)) for name, text in ctx.attr.config_values.items()},
        "substitutions": {name: _expand(ctx, text) for name, text in ctx.attr.substitutions.items()},
        "features": ["system-linux", HOST_CPU, "target=" + triple] + ctx.attr.available_features,
        "triple": triple,
    }))

    # No variable and nothing in the user's home may change what is imported, and no bytecode is left behind.
    python, script = ctx.file._python, ctx.file._run_lit
    words = [quote(run_path(python)), "-BEs"] + [quote(run_path(file)) for file in (script, plan)]
    launcher = write_launcher(ctx, ["exec %s \"$@\"" % " ".join(words)])

    files = [python, script, plan, ctx.file.src, ctx.file._any_program] + ctx.files.mlir_files + ctx.files._modules + programs.values()
    files += ctx.files.config + ctx.files.local_configs + ctx.files.data + [plugin.entry_points for plugin in plugins]
    runfiles = gather_runfiles(ctx, ctx.attr.tools + ctx.attr.plugins, files)
    return [
        DefaultInfo(executable = launcher, runfiles = runfiles),
        RunEnvironmentInfo(environment = ctx.attr.env),
        # Any RUN line can call lli or mlir-runner, which compile for the processor that they find.
        testing.ExecutionInfo(BY_PROCESSOR),
    ]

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
        "config": attr.label(
            doc = "The project's `lit.cfg.py`. The rule plays the part of the site file that CMake would write.",
            allow_single_file = True,
        ),
        "config_values": attr.string_dict(doc = "What the site file sets on `config`, each as JSON. The macro sets this."),
        "local_configs": attr.label_list(doc = "The `lit.local.cfg` files above `src`. The macro sets this.", allow_files = True),
        "plugins": attr.label_list(
            doc = "`llvm_plugin` targets that `opt`, `clang` and `mlir-opt` load in every RUN line.",
            providers = [PluginInfo],
        ),
        "env": attr.string_dict(doc = "Environment variables."),
        "mlir_files": attr.label_list(doc = "MLIR's programs and libraries. The macro sets this.", allow_files = True),
        "_any_program": attr.label(default = "@llvm//:any_program", allow_single_file = True),
        "_llvm_helpers": attr.label_list(
            default = ["@llvm//:FileCheck", "@llvm//:clang", "@llvm//:count", "@llvm//:not", "@llvm//:split-file"],
            allow_files = True,
        ),
        "_modules": attr.label_list(default = [":build_tree.py", ":load_into_clang.sh", ":site_config.py"], allow_files = True),
        "_python": attr.label(default = "@python//:python", allow_single_file = True),
        "_run_lit": attr.label(default = Label("//rules/lit:run_lit.py"), allow_single_file = True),
    },
    test = True,
)
