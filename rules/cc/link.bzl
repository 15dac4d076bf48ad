"""Turns objects into archives, shared libraries and programs."""

load("//rules/general:paths.bzl", "runfiles_path")
load("//rules/general:words.bzl", "operand")
load(":features.bzl", "feature_flags")
load(":flags.bzl", "names_sysroot")
load(":info.bzl", "extend_linking_contexts")

def _long_arguments(ctx, values):
    args = ctx.actions.args()
    args.add_all(values)
    args.use_param_file("@%s")
    return args

def library_file_name(name, extension):
    """Returns `a/libb.so` for the name `a/b`."""
    folder, slash, base = name.rpartition("/")
    return "%s%slib%s.%s" % (folder, slash, base, extension)

def archive(ctx, toolchain, output, objects):
    """Writes `objects` into the archive `output`."""
    ctx.actions.run(
        executable = toolchain.ar,
        # `q` keeps members that share a name; `D` leaves out times and owners.
        arguments = ["qcsD", output.path, _long_arguments(ctx, [operand(o.path) for o in objects])],
        inputs = objects,
        outputs = [output],
        mnemonic = "CppArchive",
        progress_message = "Archiving " + output.short_path,
    )

def _relative(folder, origin):
    there = folder.split("/") if folder else []
    here = origin.split("/")
    shared = 0
    for a, b in zip(there, here):
        if a != b:
            break
        shared += 1
    return "/".join(["$ORIGIN"] + [".."] * (len(here) - shared) + there[shared:])

def _runfiles_folder(ctx, file):
    return runfiles_path(ctx, file).rpartition("/")[0]

def _search_path(ctx, output, folders):
    """Returns where `output` looks for libraries; `folders` maps an exec folder to its runfiles folder."""
    exec_origin, _, name = output.path.rpartition("/")
    origin = _runfiles_folder(ctx, output)
    places = []
    for exec_folder, runfiles_folder in folders.items():
        places += [
            "$ORIGIN/%s.runfiles/%s" % (name, runfiles_folder),  # run from pybuild-bin
            _relative(runfiles_folder, origin),  # a copy of it, among runfiles
            _relative(exec_folder, exec_origin),  # an input of an action
        ]
    return {place: None for place in places}.keys()

def _choose_libraries(linker_inputs, prefer_static):
    """Picks a form of each library.

    Returns:
      A struct: the `flags`, the `inputs` that they name, the shared libraries that are `loaded`, one of
      those for each of their `folders`, and whether the link `is_dynamic`.
    """
    flags, inputs, loaded, folders, searched, paths = [], [], [], {}, {}, {}
    for linker_input in linker_inputs:
        for library in linker_input.libraries:
            static = library.pic_static_library or library.static_library
            dynamic = library.interface_library or library.dynamic_library
            if static and (prefer_static or not dynamic):
                inputs.append(static)
                path = operand(static.path)
                flags += ["-Wl,--whole-archive", path, "-Wl,--no-whole-archive"] if library.alwayslink else [path]
                continue
            path = dynamic.path
            folder, _, name = path.rpartition("/")
            if paths.setdefault(name, path) != path:
                fail("a program cannot load two libraries of one name: %s and %s" % (paths[name], path))
            inputs.append(dynamic)

            # Given by its path, a library without a soname would be loaded by that path.
            searched["-L" + (folder or ".")] = None
            flags.append("-l:" + name)
            if library.dynamic_library:
                loaded.append(library.dynamic_library)
                folders[library.dynamic_library.dirname if library.interface_library else folder] = library.dynamic_library
        inputs += linker_input.additional_inputs
    return struct(flags = searched.keys() + flags, inputs = inputs, loaded = loaded, folders = folders, is_dynamic = bool(paths))

def _run_linker(ctx, toolchain, output, flags, inputs):
    ctx.actions.run(
        executable = toolchain.clang,
        arguments = toolchain.link_flags + ["-o", output.path, _long_arguments(ctx, flags)],
        inputs = inputs,
        outputs = [output],
        mnemonic = "CppLink",
        progress_message = "Linking " + output.short_path,
    )

def _shared_flags(output):
    return ["-shared", "-Xlinker", "-soname=" + output.basename]

def link_alone(ctx, toolchain, output, objects):
    """Links `objects` into a shared library that leaves its dependencies to the program that loads it."""
    flags = _shared_flags(output) + [operand(o.path) for o in objects]
    flags += [flag for flag in feature_flags(ctx).link if flag != "-static"]
    _run_linker(ctx, toolchain, output, flags + ctx.fragments.cpp.linkopts + ["-Wl,--as-needed"], objects)

def _system_libraries(toolchain, options):
    # `--as-needed` also covers what the driver appends, so a C program does not load libstdc++.
    if not toolchain.own_runtime or "-nostdlib" in options:
        return ["-Wl,--as-needed"]

    # Today's glibc has these in libc, and the pinned one does not. libstdc++ refers to threads weakly.
    return ["-Wl,--whole-archive", "-lpthread", "-Wl,--no-whole-archive", "-Wl,--as-needed", "-ldl", "-lrt", "-lutil"]

def link_inputs(ctx, toolchain, output, objects, linker_inputs, *, linkopts = [], inputs = [], shared = False, prefer_static = True):
    """Is `link`, for a list of `LinkerInput`."""
    libraries = _choose_libraries(linker_inputs, prefer_static)
    options = linkopts + [flag for each in linker_inputs for flag in each.user_link_flags]
    options += feature_flags(ctx).link + ctx.fragments.cpp.linkopts
    if not (toolchain.runs_here or "-nostdlib" in options or names_sysroot(options)):
        fail("there is no C library to link for %s: put -nostdlib or a --sysroot in linkopts" % toolchain.triple)

    flags = (_shared_flags(output) if shared else []) + [operand(o.path) for o in objects] + libraries.flags
    folders = {}
    if toolchain.own_runtime:
        # The system's libstdc++ may be older than the compiler's, so a program never loads it.
        options = [flag for flag in options if flag != "-lstdc++"]
        if shared or libraries.is_dynamic or any([flag.startswith("-fopenmp") for flag in options]):
            # Shared libraries and their program must have one C++ runtime between them.
            root = toolchain.clang.owner.workspace_root
            folders[root + "/lib"] = root.rpartition("/")[2] + "/lib"
            options.append("-L%s/lib" % root)
        elif "-nostdlib" not in options:
            flags += ["-static-libstdc++", "-static-libgcc"]
    runtime = [toolchain.clang] if folders else []

    for folder, library in libraries.folders.items():
        folders[folder] = _runfiles_folder(ctx, library)
    if folders:
        # Unlike DT_RUNPATH, DT_RPATH also serves the libraries that those libraries load.
        flags += ["-Wl,--disable-new-dtags", "-Xlinker", "-rpath=" + ":".join(_search_path(ctx, output, folders))]

    flags += options + _system_libraries(toolchain, options)
    _run_linker(ctx, toolchain, output, flags, objects + libraries.inputs + inputs)
    return libraries.loaded + runtime

def link(ctx, toolchain, output, objects, deps = [], *, linkopts = [], inputs = [], shared = False, prefer_static = True):
    """Links a program or a shared library.

    Args:
      ctx: The context of a rule that has `fragments = ["cpp"]`.
      toolchain: A `CcToolchainInfo`.
      output: The File to write.
      objects: A list of object or bitcode files.
      deps: A list of `CcInfo`.
      linkopts: Flags for clang.
      inputs: The files that those flags name.
      shared: Whether `output` is a shared library.
      prefer_static: Whether to take the archive of a library that has both forms.

    Returns:
      The list of files that `output` loads. They belong in its runfiles.
    """
    linker_inputs = extend_linking_contexts([dep.linking_context for dep in deps]).linker_inputs.to_list()
    return link_inputs(
        ctx,
        toolchain,
        output,
        objects,
        linker_inputs,
        linkopts = linkopts,
        inputs = inputs,
        shared = shared,
        prefer_static = prefer_static,
    )
