"""What all commands of one CMake project have in common."""

visibility("//rules/...")

# The sandbox's own paths, which CMake writes into commands and files.
_ROOT = "/pybuild/execroot/"
BUILD_FOLDER = _ROOT + "pybuild-work/build"
_OWN = BUILD_FOLDER + "/.pybuild/"

# What editors and tools leave among the sources.
_EXCLUDED = ["*.sw[op]", "*~", ".#*", "#*#", "__pycache__", "/.cache", "/compile_commands.json"]

PYTHON_ATTRS = {"_python": attr.label(default = "@python//:python", allow_single_file = True, cfg = "exec")}

def absolute(file):
    """Returns the path of an input or an output, for a command that runs in the work folder."""
    return _ROOT + file.path

def prefix_of(file):
    """Returns the folder of the pinned repository that `file` is in."""
    return _ROOT + file.owner.workspace_root

def _joined(*parts):
    return ":".join([part for part in parts if part])

def _environment(ctx):
    given, prefixes = ctx.attr.env, [prefix_of(file) for file in ctx.files.prefixes]
    programs = [_OWN + "bin"] + [prefix + "/bin" for prefix in prefixes] + [_OWN + "fallback" if ctx.attr.pinned else ""]
    environment = {"CCACHE_DISABLE": "1", "HOME": "/tmp", "PYTHONDONTWRITEBYTECODE": "1", "SCCACHE_DISABLE": "1"}
    if ctx.attr.pinned:
        environment |= {"CC": "clang", "CXX": "clang++"}
    environment |= given | {"PATH": _joined(*(programs + [given.get("PATH", "/usr/bin:/bin:/usr/local/bin")]))}
    if prefixes:
        searches = ["-Wl,-%s,%s/lib" % (option, prefix) for prefix in prefixes for option in ("rpath", "rpath-link")]
        environment |= {
            "CMAKE_PREFIX_PATH": _joined(*(prefixes + [given.get("CMAKE_PREFIX_PATH")])),
            "LDFLAGS": " ".join(searches + [given.get("LDFLAGS", "")]).strip(),
            "PKG_CONFIG_PATH": _joined(*([prefix + "/lib/pkgconfig" for prefix in prefixes] + [given.get("PKG_CONFIG_PATH")])),
        }
    return environment

def create_setup(ctx):
    """Returns it for `cmake_configure`."""
    return struct(
        sources = ctx.package_relative_label("//:source"),
        exclude = _EXCLUDED + ctx.attr.exclude,
        env = _environment(ctx),
        prefixes = ctx.files.prefixes,
        tools = depset([ctx.file._cmake] + ctx.files.prefixes + ([ctx.file._python] if ctx.attr.pinned else [])),
        requirements = {"host-independent": ""} if ctx.attr.pinned else {},
        network = {"requires-network": ""} if ctx.attr.network else {},
    )

def work_folder(ctx, setup, **options):
    """Returns the project's work folder. `options` are those of `ctx.actions.work_folder`."""
    return ctx.actions.work_folder(
        sources = setup.sources,
        exclude = setup.exclude,
        # A build folder of the user's own.
        exclude_holding = ["CMakeCache.txt"],
        **options
    )

def run_python(ctx, setup, script, arguments, **options):
    """Runs a script of tool/, for a rule that has `PYTHON_ATTRS`. `options` are those of `ctx.actions.run`."""
    ctx.actions.run(
        executable = ctx.file._python,
        arguments = ["-B", "-E", "-S", absolute(script)] + arguments,
        tools = setup.tools,
        **options
    )
