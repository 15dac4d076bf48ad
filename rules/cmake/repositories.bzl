"""The repository of a CMake project: a link to its sources, and BUILD files that ask CMake for the rest."""

load(":environment.bzl", "hidden_paths", "host_environment")

visibility("//rules/...")

_ROOT_BUILD = """\
load(":targets.bzl", "cmake_targets")

cmake_targets()
"""

_TARGETS = """\
load("@@pybuild//rules/cmake:targets.bzl", "declare_targets")

def cmake_targets():
    \"\"\"Declares the project's targets and tests in this package.\"\"\"
    declare_targets(Label("//_cmake:steps"), test_tags = {test_tags})
"""

_INNER_BUILD = """\
load("@@pybuild//rules/cmake:configure.bzl", "cmake_configure")
load("@@pybuild//rules/cmake:steps.bzl", "cmake_steps")

package(default_visibility = ["//visibility:public"])

cmake_configure(
    name = "configure",
    tags = ["manual"],
{attributes})

cmake_steps(
    name = "steps",
    configured = ":configure",
    tags = ["manual"],
)
"""

_FINDER = """\
cmake_minimum_required(VERSION 3.24)
project(finder C CXX)
find_package({arguments})
"""

def _write_build_files(ctx, attributes, test_tags):
    pinned = ctx.attr.toolchain == "pinned"
    environment = ({} if pinned else host_environment(ctx)) | ctx.attr.env
    prefixes = ["@@%s//:pybuild-packages.txt" % ctx.attr.packages.repo_name] if ctx.attr.packages else []
    attributes = attributes | {
        "env": environment,
        "host_paths": hidden_paths(ctx, environment, ctx.attr.options),
        "options": ctx.attr.options,
        "pinned": pinned,
        "prefixes": prefixes + (["@@llvm_sdk//:clang"] if pinned else []),
    }
    lines = ["    %s = %s,\n" % (name, repr(value)) for name, value in sorted(attributes.items())]
    for path, content in {
        ".bazelignore": "source\n",
        "BUILD": _ROOT_BUILD,
        "_cmake/BUILD": _INNER_BUILD.format(attributes = "".join(lines)),
        "targets.bzl": _TARGETS.format(test_tags = repr(test_tags)),
    }.items():
        ctx.file(path, content, executable = False)

def _cmake_project(ctx):
    attrs = ctx.attr
    if bool(attrs.path) == bool(attrs.urls):
        fail("cmake_project takes either `path` or `urls`")
    if attrs.urls:
        ctx.download_and_extract(attrs.urls, "source", attrs.sha256, strip_prefix = attrs.strip_prefix, integrity = attrs.integrity)
    else:
        folder = ctx.path(attrs.path) if attrs.path.startswith("/") else ctx.workspace_root.get_child(attrs.path)
        if not folder.is_dir:
            fail("the `path` of cmake_project must be a folder, and %s is none" % folder)
        ctx.symlink(folder, "source")
    names = ("exclude", "network", "preset", "source_dir", "test_depends")
    _write_build_files(ctx, {name: getattr(attrs, name) for name in names}, dict(attrs.test_tags))

def _cmake_package(ctx):
    attrs = ctx.attr
    words = [attrs.package] + ([attrs.version] if attrs.version else []) + ["REQUIRED"] + attrs.components
    arguments = " ".join(["[==[%s]==]" % word for word in words])
    ctx.file("source/CMakeLists.txt", _FINDER.format(arguments = arguments), executable = False)
    _write_build_files(ctx, {"imported": True}, {})

_COMMON_ATTRS = {
    "options": attr.string_dict(doc = "Cache variables, as `-D` sets them. `${sourceDir}` stands for the top source folder."),
    "toolchain": attr.string(
        default = "host",
        values = ["host", "pinned"],
        doc = "`host` takes the compilers that CMake finds. `pinned` takes the pinned clang, LLVM and MLIR, and hides the host.",
    ),
    "packages": attr.label(doc = "A `conda_repository`, whose programs and libraries CMake then finds first."),
    "env": attr.string_dict(doc = "Variables for CMake, for each command and for each test."),
}

cmake_project = repository_rule(
    implementation = _cmake_project,
    doc = "A CMake project, as it is. Each of its targets and tests is a target of this repository.",
    attrs = _COMMON_ATTRS | {
        "path": attr.string(doc = "The folder of the sources, from the workspace's root."),
        "urls": attr.string_list(doc = "In place of `path`: where an archive of the sources is."),
        "sha256": attr.string(doc = "The archive's checksum."),
        "integrity": attr.string(doc = "The same, in the form of Subresource Integrity."),
        "strip_prefix": attr.string(doc = "The folder in the archive that holds the sources."),
        "source_dir": attr.string(doc = "The folder among the sources that has the top CMakeLists.txt."),
        "exclude": attr.string_list(doc = "Files and folders that the build does not need, as patterns of a .gitignore."),
        "preset": attr.string(doc = "A configure preset of CMakePresets.json. Its generator and build folder do not count."),
        "network": attr.bool(doc = "Whether configuring and custom commands may use the network, as FetchContent does."),
        "test_depends": attr.string_list_dict(doc = "For a test's name, the tests whose files it needs without saying so."),
        "test_tags": attr.string_list_dict(doc = "More tags for tests, by a test's name, by one of its LABELS, or for `*`."),
    },
)

cmake_package = repository_rule(
    implementation = _cmake_package,
    doc = "An installed package, as `find_package` finds it. `Foo::bar` is the target `bar` of this repository.",
    attrs = _COMMON_ATTRS | {
        "package": attr.string(mandatory = True, doc = "Its name."),
        "version": attr.string(doc = "The version that it must suit."),
        "components": attr.string_list(doc = "The components that it must have."),
    },
)
