"""What CMake would take from the user's shell."""

visibility("//rules/cmake")

_VARIABLES = [
    "ASM",
    "ASMFLAGS",
    "CC",
    "CFLAGS",
    "CMAKE_BUILD_TYPE",
    "CMAKE_PREFIX_PATH",
    "CMAKE_TOOLCHAIN_FILE",
    "CUDAARCHS",
    "CUDACXX",
    "CUDAFLAGS",
    "CUDAHOSTCXX",
    "CUDA_PATH",
    "CXX",
    "CXXFLAGS",
    "FC",
    "FFLAGS",
    "HIPCXX",
    "HIPFLAGS",
    "HIP_PATH",
    "LDFLAGS",
    "PKG_CONFIG_PATH",
    "ROCM_PATH",
]
_SYSTEM_FOLDERS = ("/bin/", "/etc/", "/lib/", "/lib64/", "/opt/", "/sbin/", "/usr/")
_OF_A_SEARCH = ("_COMPILER", "_DIR", "_DIRS", "_EXECUTABLE", "_FILE", "_HOME", "_LIBRARIES", "_LIBRARY", "_PATH", "_ROOT")
_USUAL_PATH = ["/usr/local/bin", "/usr/bin", "/bin"]

# Shells differ in these, and no build needs them.
_IDLE_FOLDERS = ["/sbin", "/usr/games", "/usr/local/games", "/usr/local/sbin", "/usr/sbin"]

def host_environment(ctx):
    """Returns the variables that choose compilers and packages, with a PATH that is alike on alike machines."""
    variables = {name: ctx.getenv(name) for name in _VARIABLES if ctx.getenv(name)}
    compilers = [variables.get(name, default).split(" ")[0] for name, default in (("CC", "cc"), ("CXX", "c++"))]
    found = [ctx.which(name) for name in compilers if name and "/" not in name]
    needed = [str(path.dirname) for path in found if path]
    folders = []
    for folder in [each.rstrip("/") for each in ctx.getenv("PATH", "").split(":")]:
        if folder == "/usr/bin":
            folders += _USUAL_PATH
        elif folder not in _USUAL_PATH + _IDLE_FOLDERS and "ccache" not in folder:
            folders += [folder] if folder.startswith(_SYSTEM_FOLDERS) or folder in needed else []
    return variables | {"PATH": ":".join({folder: None for folder in folders + _USUAL_PATH})}

def hidden_paths(ctx, environment, options):
    """Returns the paths outside the system's folders that the settings name, each with how to say so.

    CMake passes over one that it cannot see, and may then find another compiler or package.
    """
    hidden = {}
    searched = [item for item in options.items() if item[0].partition(":")[0].endswith(_OF_A_SEARCH) and "INSTALL" not in item[0]]
    for name, value in environment.items() + searched:
        for path in value.replace(";", ":").split(":"):
            if path.startswith("/") and not (path + "/").startswith(_SYSTEM_FOLDERS) and ctx.path(path).exists:
                hidden[path] = "%s names %s" % (name, path)
    return hidden
