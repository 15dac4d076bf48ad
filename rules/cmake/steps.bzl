"""Makes an action of each edge of build.ninja, and copies out the files that other rules can use."""

load(":configure.bzl", "CONFIGURER_ATTRS", "ConfiguredInfo", "configurer_script")
load(":setup.bzl", "absolute", "work_folder")

ProjectInfo = provider(
    doc = "A CMake project's actions.",
    fields = {
        "setup": "What its commands have in common.",
        "graph": "What tool/configure.py says of its targets and tests.",
        "configured": "A depset of the layer that configuring made.",
        "layers": "For each step, a depset of its layer and of those below it.",
        "default": "A depset of the layers of the default targets.",
        "artifacts": "The files of each program and library, by its path in the work folder. Links come last.",
        "before_compiles": "A depset of the layers that any compile needs.",
    },
)

def layers_of(project, steps):
    """Returns a depset of all that these steps make or need."""
    return _stacked(project.configured, project.layers, steps)

def _stacked(configured, layers, steps):
    return depset(transitive = [layers[step] for step in steps] or [configured])

def _run_step(ctx, setup, step, below):
    layer = ctx.actions.declare_directory("layers/" + step["name"])
    command, tools, requirements = step["command"], [setup.tools], setup.requirements
    if step["modules"]:
        script = configurer_script(ctx, "compile_modules.py")
        command = [absolute(ctx.file._python), "-B", "-E", "-s", absolute(script), step["modules"]]
        tools += [ctx.file._python] + ctx.files._configurer
    if step["kind"] == "Command":
        requirements = requirements | setup.network
    if step["kind"] != "Compile":
        # A remote worker would not tell what it changed in place.
        requirements = requirements | {"no-remote-exec": ""}
    ctx.actions.run(
        executable = command[0],
        arguments = command[1:],
        tools = tools,
        outputs = [layer],
        work_folder = work_folder(
            ctx,
            setup,
            layers = below,
            cwd = "build",
            inputs = step["inputs"],
            outputs = step["outputs"],
            depfile = step["depfile"],
        ),
        layer = layer,
        env = setup.env,
        execution_requirements = requirements | {step["pool"]: ""} if step["pool"] else requirements,
        mnemonic = "CMake" + step["kind"],
        progress_message = step["description"],
    )
    return depset([layer], transitive = [below])

def _copy_out(ctx, setup, path, artifact, below):
    """Programs and libraries keep their places, so each finds the others as it does in the build folder."""
    files = [ctx.actions.declare_file(path)]
    ctx.actions.run(
        executable = "/bin/sh",
        arguments = ["-c", 'exec cp "./$0" "$1"', path, absolute(files[0])],
        outputs = [files[0]],
        work_folder = work_folder(ctx, setup, layers = below),
        execution_requirements = {"host-independent": ""},
        mnemonic = "CMakeCopy",
        progress_message = "Copying out " + path,
    )
    for name in artifact["other_names"]:
        files.append(ctx.actions.declare_file(name))
        ctx.actions.symlink(output = files[-1], target_file = files[0])
    return files

def _cmake_steps(ctx):
    setup, configured = ctx.attr.configured[ConfiguredInfo].setup, depset([ctx.attr.configured[ConfiguredInfo].layer])
    graph = json.decode(ctx.read_output(":graph.json"))
    layers, before_compiles = [], {}
    for step in graph.pop("steps"):
        below = _stacked(configured, layers, step["after"])
        layers.append(_run_step(ctx, setup, step, below) if "command" in step else below)
        if step.get("kind") == "Compile" and len(layers) <= graph["default_steps"]:
            before_compiles.update({number: None for number in step["after"]})
    return [ProjectInfo(
        setup = setup,
        graph = graph,
        configured = configured,
        layers = layers,
        default = _stacked(configured, layers, graph["default"]),
        artifacts = {
            path: _copy_out(ctx, setup, path, artifact, _stacked(configured, layers, artifact["after"]))
            for path, artifact in graph["artifacts"].items()
        },
        before_compiles = _stacked(configured, layers, before_compiles),
    )]

cmake_steps = rule(
    implementation = _cmake_steps,
    doc = "All actions of a project. Only the BUILD files of `cmake_project` call it.",
    cfg = config.none(),
    attrs = CONFIGURER_ATTRS | {"configured": attr.label(providers = [ConfiguredInfo], doc = "The configure step.")},
)
