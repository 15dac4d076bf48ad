"""Turns objects into archives, shared libraries and programs."""

load("//rules/cc/registered:actions.bzl", "archive_objects", "link_objects", "runtime_libraries")
load("//rules/general:host.bzl", "PINNED", "link_depfile", "pinned_if", "stays_pinned")
load("//rules/general:paths.bzl", "runfiles_path")
load("//rules/general:words.bzl", "foldable", "operand")
load(":features.bzl", "feature_flags")
load(":flags.bzl", "asks_for_debug", "link_mode_flags", "names_sysroot", "strips_debug")
load(":info.bzl", "create_library_to_link", "create_linker_input", "extend_linking_contexts")
load(":sanitizers.bzl", "SANITIZERS", "sanitizers_in")

visibility("//rules/...")

# These make a program of a certain kind, and clash with `-shared`.
_FOR_PROGRAMS = ("-no-pie", "-pie", "-static", "-static-pie")

# The toolchains that have libraries to link. Their lib/ also has all that those load, such as libz and liblzma.
_TOOLCHAINS = ("cuda", "gtest", "llvm", "mlir", "onednn", "opencl", "pinned_llvm")

def archive(ctx, toolchain, output, objects):
    """Writes `objects` into the archive `output`."""
    if toolchain.registered:
        archive_objects(ctx, toolchain, output, objects)
        return
    ctx.actions.run(
        executable = toolchain.ar,
        # `q` keeps members that share a name; `D` leaves out times and owners.
        arguments = ["qcsD", output.path] + foldable(ctx, [operand(o.path) for o in objects]),
        inputs = objects,
        outputs = [output],
        execution_requirements = PINNED,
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
      A struct: the `chosen` libraries, all `inputs`, the shared libraries that are `loaded`, one of those
      for each of their `folders`, and whether the link `is_dynamic`. A chosen library is a tuple: its File,
      whether that is an archive, and whether it is linked whole.
    """
    chosen, inputs, loaded, folders, paths = [], [], [], {}, {}
    for linker_input in linker_inputs:
        for library in linker_input.libraries:
            static = library.pic_static_library or library.static_library
            dynamic = library.interface_library or library.dynamic_library
            if static and (prefer_static or not dynamic):
                inputs.append(static)
                chosen.append((static, True, library.alwayslink))
                continue
            path = dynamic.path
            folder, _, name = path.rpartition("/")
            if paths.setdefault(name, path) != path:
                fail("a program cannot load two libraries of one name: %s and %s" % (paths[name], path))
            inputs.append(dynamic)
            chosen.append((dynamic, False, False))
            if library.dynamic_library:
                loaded.append(library.dynamic_library)
                folders[library.dynamic_library.dirname if library.interface_library else folder] = library.dynamic_library
        inputs += linker_input.additional_inputs
    return struct(chosen = chosen, inputs = inputs, loaded = loaded, folders = folders, is_dynamic = bool(paths))

def _is_toolchains(file):
    return file.in_installation and file.owner.repo_name in _TOOLCHAINS

def _first_folders(ctx, toolchain, loaded):
    """Returns the folders to search ahead of the toolchains' lib/: when `linking`, and when `loading`.

    A dependency's library comes before a toolchain's of that name. But its folder may also have an older C++
    runtime, so one that has only the toolchain's comes before that. `loading` gives each its runfiles folder.
    """
    runtime = {}
    if toolchain.own_runtime and toolchain.libraries.runtime_folder:
        folder = toolchain.clang.owner.workspace_root + "/" + toolchain.libraries.runtime_folder
        runtime[folder] = folder.removeprefix("external/")
    others, names = [file for file in loaded if not _is_toolchains(file)], toolchain.libraries.names
    rivals = {file.dirname: _runfiles_folder(ctx, file) for file in others if file.basename.partition(".so")[0] in names}
    if rivals:
        return struct(linking = runtime | rivals, loading = runtime | rivals)
    return struct(linking = runtime if any([file.in_installation for file in others]) else {}, loading = {})

def _library_flags(chosen, first_folders):
    flags, searched = [], {"-L" + (folder or "."): None for folder in first_folders}
    for file, is_static, is_whole in chosen:
        if is_static:
            path = operand(file.path)
            flags += ["-Wl,--whole-archive", path, "-Wl,--no-whole-archive"] if is_whole else [path]
        else:
            # Given by its path, a library without a soname would be loaded by that path. A toolchain's has a
            # soname, and a dependency's folder may have another version of it.
            folder, _, name = file.path.rpartition("/")
            searched["-L" + (folder or ".")] = None
            flags.append(file.path if first_folders and _is_toolchains(file) else "-l:" + name)
    return searched.keys() + flags

def _run_linker(ctx, toolchain, features, output, flags, options, inputs, keep_debug):
    """`options` are those of `flags` that are the user's."""
    stages = toolchain.stages
    keep_debug = keep_debug or stages.keep_debug or asks_for_debug(options) or bool(sanitizers_in(flags))
    defaults = stages.link + link_mode_flags(features.modes, strips_debug(ctx.fragments.cpp, features.modes, keep_debug))
    if toolchain.coverage_tools and "-nostdlib" not in flags:
        # Any of the libraries may be instrumented.
        defaults.append("-fprofile-instr-generate")

    # Without a sysroot, clang looks on the host for a GCC of that triple, and links its libraries.
    is_pinned = (toolchain.sysroot or names_sysroot(options)) and (not options or stays_pinned(options))
    depfile = link_depfile(ctx, output, options, "lld") if options else None
    if depfile:
        defaults += ["-Xlinker", "--dependency-file=" + depfile.path]
    ctx.actions.run(
        executable = toolchain.clang,
        arguments = defaults + ["-o", output.path] + foldable(ctx, flags),
        inputs = inputs,
        outputs = [output, depfile] if depfile else [output],
        depfile = depfile,
        execution_requirements = pinned_if(is_pinned),
        mnemonic = "CppLink",
        progress_message = "Linking " + output.short_path,
    )

def _shared_flags(output):
    return ["-shared", "-Xlinker", "-soname=" + output.basename]

def link_alone(ctx, toolchain, output, objects, *, linkopts = [], inputs = [], keep_debug = False):
    """Links `objects` into a shared library that leaves its dependencies to the program that loads it."""
    if toolchain.registered:
        flags = [flag for flag in linkopts + ctx.fragments.cpp.linkopts if flag not in _FOR_PROGRAMS]
        keep_debug = keep_debug or _wants_debug(ctx, flags)
        link_objects(ctx, toolchain, "c++-link-nodeps-dynamic-library", output, objects, flags = flags, inputs = inputs, keep_debug = keep_debug)
        return
    features = feature_flags(ctx, toolchain)
    options = [flag for flag in features.link + linkopts + ctx.fragments.cpp.linkopts if flag not in _FOR_PROGRAMS]
    if toolchain.own_runtime and _uses_openmp(options):
        options.append("-L%s/lib" % toolchain.clang.owner.workspace_root)
    flags = _shared_flags(output) + [operand(o.path) for o in objects] + options + ["-Wl,--as-needed"]
    if toolchain.own_runtime and toolchain.libraries.runtime_folder:
        # A program that opens it from `data` may have no C++ runtime yet, and the system's may be too old.
        runtime = toolchain.clang.owner.repo_name + "/" + toolchain.libraries.runtime_folder
        flags += ["-Wl,--disable-new-dtags", "-Xlinker", "-rpath=" + _relative(runtime, _runfiles_folder(ctx, output))]
    _run_linker(ctx, toolchain, features, output, flags, options, objects + inputs, keep_debug)

def _uses_openmp(options):
    return any([flag.startswith("-fopenmp") for flag in options])

def _system_libraries(toolchain, options, is_dynamic):
    # `--as-needed` also covers what the driver appends, so a C program does not load libstdc++. But it would
    # drop a runtime that only the program's shared libraries call.
    linker_options = [word for flag in options if flag.endswith("as-needed") for word in flag.split(",")[-1:]]
    keep_all = (is_dynamic and _uses_openmp(options)) or linker_options[-1:] == ["--no-as-needed"]
    last = "-Wl,--no-as-needed" if keep_all else "-Wl,--as-needed"
    if not toolchain.own_runtime or "-nostdlib" in options:
        return [last]

    # Today's glibc has these in libc, and the pinned one does not. libstdc++ refers to threads weakly.
    flags = ["-Wl,--whole-archive", "-lpthread", "-Wl,--no-whole-archive", "-Wl,--as-needed", "-ldl", "-lrt", "-lutil"]
    return flags + [last] if keep_all else flags

def _wants_debug(ctx, flags):
    cpp = ctx.fragments.cpp
    return asks_for_debug(flags + cpp.copts + cpp.conlyopts + cpp.cxxopts) or any([name in SANITIZERS for name in ctx.features])

def _link_by_features(ctx, toolchain, output, objects, linker_inputs, linkopts, inputs, shared, prefer_static, keep_debug):
    files, is_static = runtime_libraries(ctx, toolchain, prefer_static)
    runtime = [create_library_to_link(static_library = file) if is_static else create_library_to_link(dynamic_library = file) for file in files]
    libraries = _choose_libraries(linker_inputs + [create_linker_input(owner = ctx.label, libraries = runtime)], prefer_static)
    folders = {folder: _runfiles_folder(ctx, library) for folder, library in libraries.folders.items()}
    flags = linkopts + [flag for each in linker_inputs for flag in each.user_link_flags] + ctx.fragments.cpp.linkopts
    link_objects(
        ctx,
        toolchain,
        "c++-link-dynamic-library" if shared else "c++-link-executable",
        output,
        objects,
        libraries = libraries.chosen,
        search_path = [place.removeprefix("$ORIGIN").removeprefix("/") for place in _search_path(ctx, output, folders)],
        flags = flags,
        inputs = libraries.inputs + inputs,
        keep_debug = keep_debug or _wants_debug(ctx, flags),
    )
    return libraries.loaded

def link_inputs(
        ctx,
        toolchain,
        output,
        objects,
        linker_inputs,
        *,
        linkopts = [],
        inputs = [],
        shared = False,
        prefer_static = True,
        keep_debug = False):
    """Is `link`, for a list of `LinkerInput`."""
    if toolchain.registered:
        return _link_by_features(ctx, toolchain, output, objects, linker_inputs, linkopts, inputs, shared, prefer_static, keep_debug)
    libraries, features = _choose_libraries(linker_inputs, prefer_static), feature_flags(ctx, toolchain)
    options = features.link + linkopts + [flag for each in linker_inputs for flag in each.user_link_flags]
    options += ctx.fragments.cpp.linkopts
    if not (toolchain.runs_here or "-nostdlib" in options or names_sysroot(options)):
        fail("there is no C library to link for %s: put -nostdlib or a --sysroot in linkopts" % toolchain.triple)

    folders, static_runtime = {}, []
    if toolchain.own_runtime:
        # The system's libstdc++ may be older than the compiler's, so a program never loads it.
        options = [flag for flag in options if flag != "-lstdc++"]
        if shared or libraries.is_dynamic or _uses_openmp(options) or "-shared-libgcc" in options:
            # Shared libraries and their program must have one C++ runtime between them.
            root = toolchain.clang.owner.workspace_root
            folders[root + "/lib"] = root.rpartition("/")[2] + "/lib"
            options.append("-L%s/lib" % root)
        elif "-nostdlib" not in options:
            static_runtime = ["-static-libstdc++", "-static-libgcc"]
    runtime = toolchain.runtime if folders else []
    if sanitizers_in(options):
        # llvm-symbolizer is beside clang.
        runtime = [toolchain.clang, toolchain.sanitizer_setup]

    for folder, library in libraries.folders.items():
        folders[folder] = _runfiles_folder(ctx, library)
    first = _first_folders(ctx, toolchain, libraries.loaded)
    folders = first.loading | folders

    flags = (_shared_flags(output) if shared else []) + [operand(o.path) for o in objects]
    flags += _library_flags(libraries.chosen, first.linking) + static_runtime
    if folders:
        # Unlike DT_RUNPATH, DT_RPATH also serves the libraries that those libraries load.
        flags += ["-Wl,--disable-new-dtags", "-Xlinker", "-rpath=" + ":".join(_search_path(ctx, output, folders))]

    flags += options + _system_libraries(toolchain, options, libraries.is_dynamic)
    _run_linker(ctx, toolchain, features, output, flags, options, objects + libraries.inputs + inputs, keep_debug)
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
