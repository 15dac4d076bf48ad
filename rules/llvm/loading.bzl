"""How the rules that have `plugins` load them."""

load("//rules/general:host.bzl", "PINNED")
load("//rules/general:words.bzl", "double_quoted")

visibility("//rules/...")

PluginInfo = provider(
    doc = "An `llvm_plugin`.",
    fields = {
        "library": "The shared library.",
        "entry_points": "A file that lists those of `ENTRY_POINTS` that it defines, one to a line.",
        "files": "A list of those two and of the libraries that it loads.",
        "chooser": "choose_plugins.sh, so that no rule with `plugins` needs an attribute for it.",
        "suits_clang": "False if clang is borrowed from another LLVM than the plugin's.",
    },
)

_LLVM_PASSES = "llvmGetPassPluginInfo"

# For each program, the entry points that it calls, and the option that makes it do so.
PLUGIN_OPTIONS = {
    "clang": {_LLVM_PASSES: "-fpass-plugin"},
    "opt": {_LLVM_PASSES: "--load-pass-plugin"},
    "mlir-opt": {"mlirGetDialectPluginInfo": "--load-dialect-plugin", "mlirGetPassPluginInfo": "--load-pass-plugin"},
}

ENTRY_POINTS = PLUGIN_OPTIONS["opt"].keys() + PLUGIN_OPTIONS["mlir-opt"].keys()

NO_PLUGINS = struct(flags = [], inputs = [])

def plugins_attribute(doc):
    """Returns the attribute `plugins`, for a rule whose actions load them."""
    return attr.label_list(doc = doc, providers = [PluginInfo], cfg = "exec")

def declare_options(ctx, flags):
    """Returns the `flags` and `inputs` with which clang knows the options of the rule's `plugins`, if `flags` may have one.

    It reads `-mllvm` before it loads a `-fpass-plugin`, and after a `-fplugin`, whose passes it does not run.
    """
    if not [flag for flag in flags if flag.startswith(("-mllvm", "-Xclang=-mllvm", "@"))]:
        return NO_PLUGINS
    plugins = [target[PluginInfo] for target in getattr(ctx.attr, "plugins", [])]
    return struct(
        flags = ["-fplugin=" + plugin.library.path for plugin in plugins],
        inputs = [file for plugin in plugins for file in plugin.files],
    )

def load_plugins(ctx, program, *, all_must_fit = True):
    """Returns the `flags` with which `program` loads the rule's `plugins`, and the `inputs` that it then needs.

    Args:
      ctx: that of a rule with `plugins`. Call this once for each program.
      program: a key of `PLUGIN_OPTIONS`.
      all_must_fit: whether a plugin that has nothing for the program is an error, or is meant for another.
    """
    if not ctx.attr.plugins:
        return NO_PLUGINS
    if program == "clang" and not ctx.attr.plugins[0][PluginInfo].suits_clang:
        fail("plugins: your LLVM has no clang, and the pinned one cannot load its plugins; add clang to LLVM_ENABLE_PROJECTS")
    options = PLUGIN_OPTIONS[program]
    response = ctx.actions.declare_file("_objs/%s/%s.plugins" % (ctx.label.name, program))
    complaint = "has nothing for %s, which calls %s" % (program, " or ".join(options))
    arguments, inputs = [response.path, complaint if all_must_fit else ""], [response]
    for target in ctx.attr.plugins:
        plugin = target[PluginInfo]
        inputs += plugin.files
        for entry_point, option in options.items():
            line = double_quoted(option + "=" + plugin.library.path)
            arguments += [str(target.label).lstrip("@"), plugin.entry_points.path, entry_point, line]
    chooser = ctx.attr.plugins[0][PluginInfo].chooser
    ctx.actions.run_shell(
        command = "source " + chooser.path,
        arguments = arguments,
        inputs = [chooser] + [target[PluginInfo].entry_points for target in ctx.attr.plugins],
        outputs = [response],
        execution_requirements = PINNED,
        mnemonic = "PluginFlags",
        progress_message = "Choosing the plugins of %{label}",
    )
    return struct(flags = ["@" + response.path], inputs = inputs)
