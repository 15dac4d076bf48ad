"""What Python targets tell their dependents."""

visibility("//rules/...")

def _py_info_fields(*, transitive_sources, imports = None, uses_shared_libraries = False, installed = None, mlir_copies = None):
    return {
        "transitive_sources": transitive_sources,
        "imports": imports or depset(),
        "uses_shared_libraries": uses_shared_libraries,
        "installed": installed or depset(),
        "mlir_copies": mlir_copies or depset(),
    }

PyInfo, _new_py_info = provider(
    doc = "A Python library: anything that gives this may be in the `deps` of a `py_` rule.",
    fields = {
        "transitive_sources": "A depset of its modules and those of its dependencies.",
        "imports": "A depset of folders for `sys.path`, relative to the root of the runfiles.",
        "uses_shared_libraries": "Whether it or a dependency has a shared library, such as an extension module.",
        "installed": "A depset of the installed packages that its modules import, for `py_wheel`. Bazel lacks this.",
        "mlir_copies": "A depset of the copies of MLIR that importing it may load. Bazel lacks this.",
    },
    init = _py_info_fields,
)

def merge_py_infos(infos, *, sources = [], imports = [], mlir_copies = [], uses_shared_libraries = False):
    """Returns the `PyInfo` of a target that depends on `infos`. The other arguments are lists of what it adds."""
    return PyInfo(
        transitive_sources = depset(sources, transitive = [info.transitive_sources for info in infos]),
        imports = depset(imports, transitive = [info.imports for info in infos]),
        uses_shared_libraries = uses_shared_libraries or any([info.uses_shared_libraries for info in infos]),
        installed = depset(transitive = [info.installed for info in infos]),
        mlir_copies = depset(mlir_copies, transitive = [info.mlir_copies for info in infos]),
    )

ScriptsInfo = provider(
    doc = "The commands that a wheel installs.",
    fields = {
        "scripts": "Its Python scripts, as a dict from name to File.",
        "programs": "Its other programs, likewise.",
    },
)

# A folder of the runfiles. A target that needs sitecustomize.py has it among its `imports`, for others' launchers.
SITE_FOLDER = "_pybuild_site"

SITE_ATTRS = {"_site": attr.label_list(default = [Label(":pybuild_path.py"), Label(":sitecustomize.py")], allow_files = True)}

def site_runfiles(ctx, cxx_runtimes = {}):
    """Returns the runfiles of `SITE_FOLDER`, for a rule that has `SITE_ATTRS`.

    Args:
      ctx: The rule's context.
      cxx_runtimes: libstdc++, by where it is from: "toolchain", or "conda_" and a repository's name.
    """
    links = {"%s/cxx_runtimes/%s" % (SITE_FOLDER, origin): file for origin, file in cxx_runtimes.items()}
    return ctx.runfiles(root_symlinks = links | {SITE_FOLDER + "/" + file.basename: file for file in ctx.files._site})
