"""The feature `layering_check`: a target includes only its own headers and those that its `deps` offer.

Clang checks that, given a module map. Each checked target has one map that says it all, so that its
dependencies need none. A header may be in several modules, and one that the target may use is enough.

An installation declares one header for thousands. So the map also has its folders, in comments, and trim_map.awk
adds what each source may find in them.
"""

load("//rules/general:depfile.bzl", "INCLUDING")
load("//rules/general:host.bzl", "PINNED")
load("//rules/general:words.bzl", "operand")
load(":info.bzl", "offered_headers")

visibility("//rules/...")

_UNSEEN_INCLUDES = INCLUDING + ("@",)

def module_name(ctx):
    """Returns what clang's errors call the target."""
    return str(ctx.label).removeprefix("@@").replace("\\", "_").replace("\"", "_")

def _offered_folders(own, direct):
    """A library that offers one header of an installation offers all that its search paths hold."""
    offers = [(own, own.direct_headers)] + [(each, offered_headers([each]).to_list()) for each in direct]
    installed = [each for each, headers in offers if [header for header in headers if header.in_installation]]
    return depset(transitive = [folders for each in installed for folders in (each.includes, each.system_includes, each.external_includes)]).to_list()

def _in_shared_folders(own, private):
    """Returns those of the `private` headers that lie in a search folder with the target's own, as a dict.

    Before Bazel 9 these were system headers, which may include each other. LLVM's own files rely on that.
    """
    folders = tuple([folder + "/" for folder in own.includes.to_list()]) if private else ()
    used = tuple([folder for folder in folders if [None for header in own.direct_headers if header.path.startswith(folder)]])
    return {header: None for header in private if used and header.path.startswith(used)}

def write_module_map(ctx, name, context, *, own, direct, from_cwd = True, uses = []):
    """Returns the module map for the sources of a target, a File.

    Args:
      ctx: The rule's context.
      name: What tells this map from the rule's others.
      context: The `CompilationContext` with all the headers that the sources can reach.
      own: The target's own `CompilationContext`.
      direct: That of each direct dependency.
      from_cwd: Whether the compiler takes paths from its working directory, rather than from the map's.
      uses: The modules of other maps that the target may use.
    """
    output = ctx.actions.declare_file("_objs/%s/layering.cppmap" % name)
    root = "" if from_cwd else "../" * output.path.count("/")
    private = [header for each in direct for header in each.direct_private_headers]
    shared = _in_shared_folders(own, private)
    modules = [
        ("direct dependencies", depset(shared.keys(), transitive = [offered_headers(direct)]), _offered_folders(own, direct), []),
        ("all dependencies", context.headers, [each for each in context.system_includes.to_list() if each.startswith("external/")], []),
        (module_name(ctx), own.direct_headers + own.direct_textual_headers, [], ["direct dependencies"] + uses),
    ]
    lines = ctx.actions.args().set_param_file_format("multiline")

    # As under Bazel, clang then objects only outside system headers.
    lines.add("module \"private headers\" {")
    lines.add_all(
        [header for header in private if header not in shared],
        format_each = "  private textual header \"" + root + "%s\"",
    )
    lines.add("}")
    for module, headers, folders, used in modules:
        lines.add("module \"%s\" {" % module)
        lines.add_all(headers, format_each = "  textual header \"" + root + "%s\"")
        lines.add_all(folders, format_each = "  // folder " + root + "%s")
        lines.add_all(used, format_each = "  use \"%s\"")
        lines.add("}")
    ctx.actions.write(output, lines)
    return output

def can_trim(flags):
    """Whether a source that has these flags of the user's reads only the headers that it names."""
    return not [flag for flag in flags if type(flag) != "string" or flag.startswith(_UNSEEN_INCLUDES)]

def trimming_inputs(own, direct):
    """Returns a target's own `headers`, and the `installed` ones that `direct` offer, given their `CompilationContext`s."""
    return struct(
        headers = depset(own.direct_headers + own.direct_textual_headers),
        installed = [header for header in offered_headers(direct).to_list() if header.in_installation],
    )

def trim_module_map(ctx, toolchain, module_map, source, output, inputs, trims):
    """Returns the part of a target's map that concerns `source`, so that a header that it never names compiles nothing.

    `output` is its object, and `inputs` are the target's `trimming_inputs`. Unless it `trims`, no header is left out.
    """

    # Paths in a map may be relative to its folder.
    name = output.path.removeprefix(module_map.dirname + "/").replace("/", "%")
    trimmed, depfile = [ctx.actions.declare_file(name + suffix, sibling = module_map) for suffix in (".cppmap", ".cppmap.d")]
    ctx.actions.run_shell(
        # On Debian `awk` is a link through /etc, which a remote worker may not show.
        command = 'for awk in awk mawk gawk; do ! hash $awk 2>/dev/null || break; done; exec $awk "$@"',
        arguments = ["-f"] + [operand(file.path) for file in (toolchain.trim_map, module_map, source, trimmed, depfile)] + ([] if trims else ["whole"]),
        inputs = [toolchain.trim_map, module_map, source] + inputs.installed,
        outputs = [trimmed, depfile],
        depfile = depfile,
        depfile_inputs = inputs.headers,
        env = {"LC_ALL": "C"},
        execution_requirements = PINNED,
        mnemonic = "CppModuleMap",
        progress_message = "Listing the headers of " + source.short_path,
    )
    return trimmed

# Unlike `-fmodules-strict-decluse`, this allows headers that are in no module, as the system's are.
CHECKING = ["-fmodules-decluse"]

def module_flags(ctx, module_map):
    """Returns the flags that tell clang which module it compiles, and what the others are."""
    return ["-fmodule-name=" + module_name(ctx), "-fmodule-map-file=" + module_map.path, "-Xclang", "-fmodule-map-file-home-is-cwd"]
