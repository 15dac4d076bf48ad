"""Runs CMake's configure step, as an action like any other."""

load(":setup.bzl", "PYTHON_ATTRS", "absolute", "create_setup", "prefix_of", "run_python", "work_folder")

ConfiguredInfo = provider(
    doc = "A configured CMake project.",
    fields = {"setup": "What its commands have in common.", "layer": "All that configuring wrote."},
)

CONFIGURER_ATTRS = PYTHON_ATTRS | {"_configurer": attr.label(default = Label(":configurer"))}

def configurer_script(ctx, name):
    """Returns one of the scripts, for a rule that has `CONFIGURER_ATTRS`."""
    return [file for file in ctx.files._configurer if file.basename == name][0]

def _cmake_configure(ctx):
    setup = create_setup(ctx)
    layer = ctx.actions.declare_directory("configured")
    names = ("host_paths", "imported", "network", "options", "pinned", "preset", "source_dir", "test_depends")
    request = {name: getattr(ctx.attr, name) for name in names} | {
        "cmake": prefix_of(ctx.file._cmake),
        "graph": absolute(ctx.outputs.graph),
        "names": absolute(ctx.outputs.names),
    }
    run_python(
        ctx,
        setup,
        configurer_script(ctx, "configure.py"),
        [json.encode(request)],
        inputs = ctx.files._configurer,
        outputs = [layer, ctx.outputs.graph, ctx.outputs.names],
        # `if(EXISTS)` and `find_file` can ask for any name.
        work_folder = work_folder(ctx, setup, seeks_any_name = True),
        layer = layer,
        env = setup.env,
        # Projects try out which instructions run here.
        execution_requirements = setup.requirements | setup.network | {"depends-on-processor": ""},
        mnemonic = "CMakeConfigure",
        progress_message = "Configuring with CMake",
    )
    return [ConfiguredInfo(setup = setup, layer = layer)]

cmake_configure = rule(
    implementation = _cmake_configure,
    doc = "Configures the project in this repository's `source`. Only the BUILD files of `cmake_project` call it.",
    cfg = config.none(),
    outputs = {"graph": "graph.json", "names": "names.json"},
    attrs = CONFIGURER_ATTRS | {
        "env": attr.string_dict(doc = "The variables."),
        "exclude": attr.string_list(doc = "As `cmake_project` has it."),
        "host_paths": attr.string_dict(doc = "Paths that the sandbox must show, each with the reason."),
        "imported": attr.bool(doc = "Whether the targets that matter are the imported ones."),
        "network": attr.bool(doc = "As `cmake_project` has it."),
        "options": attr.string_dict(doc = "As `cmake_project` has it."),
        "pinned": attr.bool(doc = "Whether it does without the host."),
        "prefixes": attr.label_list(allow_files = True, doc = "A file of each pinned repository in which CMake looks."),
        "preset": attr.string(doc = "As `cmake_project` has it."),
        "source_dir": attr.string(doc = "As `cmake_project` has it."),
        "test_depends": attr.string_list_dict(doc = "As `cmake_project` has it."),
        "_cmake": attr.label(default = "@cmake//:cmake", allow_single_file = True, cfg = "exec"),
    },
)
