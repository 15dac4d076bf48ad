"""py_wheel and py_package, with the attributes that they have in rules_python."""

load("@platforms//host:constraints.bzl", "HOST_CPU")
load("//rules/cc:headers.bzl", "path_in_repository")
load("//rules/cc:sources.bzl", "is_shared_library")
load("//rules/general:host.bzl", "PINNED")
load("//rules/python:info.bzl", "PyInfo", "merge_py_infos")
load("//rules/python:interpreter.bzl", "INTERPRETER_ATTRS", "InterpreterInfo")
load("//rules/python:one_mlir.bzl", "check_one_mlir")
load("//rules/shell:runfiles.bzl", "gather_runfiles")
load(":origins.bzl", "describe_origins", "gathered", "origins_aspect")
load(":parts.bzl", "loadable", "paths")
load(":tool.bzl", "TOOL_ATTRS", "run_tool", "write_description")
load(":wheel_name.bzl", "escape_distribution", "escape_tag", "normalize_version")

PyWheelInfo = provider(
    doc = "A wheel.",
    fields = {"wheel": "The File.", "name_file": "A File that holds its name."},
)

_PackageInfo = provider(doc = "A `py_package`, which is no library itself.", fields = {"py_info": "That of its `deps`."})

_DATA_FOLDERS = ("data", "headers", "platlib", "purelib", "scripts")

# The pinned toolchain links against this version of glibc.
_PINNED_PLATFORM = "manylinux_2_28_"

def _is_in_packages(path, packages):
    return any([path.startswith((package + "/", package + ".")) for package in packages])

def _py_info(deps):
    libraries = [dep[PyInfo] for dep in deps if PyInfo in dep]
    return merge_py_infos(libraries + [dep[_PackageInfo].py_info for dep in deps if _PackageInfo in dep])

def _py_package(ctx):
    runfiles = gather_runfiles(ctx, ctx.attr.deps)
    packages = [package.replace(".", "/") for package in ctx.attr.packages]

    # Installed packages are the wheel's `requires`, and of their libraries it takes those that it loads.
    installed = {file: None for dep in ctx.attr.deps for file in loadable(dep) if file.is_source and file.owner.repo_name}
    files = [
        file
        for file in runfiles.files.to_list()
        if file not in installed and not (file.owner.repo_name and file.basename == "python3")
    ]
    for package in packages:
        if not any([_is_in_packages(path_in_repository(file), [package]) for file in files]):
            ctx.warn("packages: no file of %s is in '%s'" % (ctx.label, package.replace("/", ".")))
    if packages:
        files = [file for file in files if _is_in_packages(path_in_repository(file), packages)]
    return [DefaultInfo(files = depset(files), runfiles = runfiles), _PackageInfo(py_info = _py_info(ctx.attr.deps))]

py_package = rule(
    implementation = _py_package,
    doc = "The files of `deps` and of all that they depend on, for a `py_wheel`.",
    attrs = {
        "deps": attr.label_list(doc = "Python libraries and programs."),
        "packages": attr.string_list(doc = "The Python packages to take, with those below them. By default, all."),
    },
)

def _stripped(path, prefixes):
    for prefix in prefixes:
        if prefix and path.startswith(prefix.rstrip("/") + "/"):
            return path[len(prefix.rstrip("/")) + 1:]
    return path

def _may_be_extension(file, python_libraries, plain_libraries):
    """What it exports is not known yet. Of one that the C++ rules did not make, only the name is."""
    if file in python_libraries or ".cpython-" in file.basename or file.basename.endswith(".abi3.so"):
        return True
    return file not in plain_libraries and not file.basename.startswith("lib")

def _tags(ctx, targets, files, loaded):
    """Returns the fields of the description that tell of the tags.

    A wheel with shared libraries that is left at `any` gets those that seem true, and its action checks them.
    """
    python, abi, platform = [ctx.expand_make_variables(name, getattr(ctx.attr, name), {}) for name in ("python_tag", "abi", "platform")]
    in_use = "cp" + ctx.attr._interpreter[InterpreterInfo].version.replace(".", "")
    shared = [file for file in files if is_shared_library(file.basename)]
    chooses_abi = platform == "any" and abi == "none"
    if shared and platform == "any":
        is_pinned = any([file.is_source and file.owner.repo_name == "llvm" and file.basename.startswith("libstdc++") for file in loaded])
        platform = (_PINNED_PLATFORM if is_pinned else "linux_") + HOST_CPU
    python_libraries, plain_libraries = gathered(targets, "python_libraries"), gathered(targets, "plain_libraries")
    if chooses_abi and any([_may_be_extension(file, python_libraries, plain_libraries) for file in shared]):
        abi, python = in_use, in_use if python == "py3" else python
    return {"tags": [escape_tag(tag) for tag in (python, abi, platform)], "abi_was_chosen": chooses_abi, "python": in_use}

def _one_file(attribute, target):
    files = target[DefaultInfo].files.to_list()
    if len(files) != 1:
        fail("%s: %s must be one file, but it is %d" % (attribute, target.label, len(files)))
    return files[0]

def _data_files(ctx, folder):
    placed = []
    for target, place in ctx.attr.data_files.items():
        if place.partition("/")[0] not in _DATA_FOLDERS or "/" not in place:
            fail("data_files: '%s' must be in one of the folders %s" % (place, ", ".join(_DATA_FOLDERS)))
        files = target[DefaultInfo].files.to_list() if place.endswith("/") else [_one_file("data_files", target)]
        placed += [(folder + "/" + place + (file.basename if place.endswith("/") else ""), file) for file in files]
    return placed

def _entry_points(ctx):
    groups = dict(ctx.attr.entry_points)
    if ctx.attr.console_scripts:
        if "console_scripts" in groups:
            fail("console_scripts are given twice: leave them to entry_points")
        groups["console_scripts"] = ["%s = %s" % pair for pair in sorted(ctx.attr.console_scripts.items())]
    return groups

def _py_wheel(ctx):
    attrs = ctx.attr
    for listed, in_file in (("requires", "requires_file"), ("extra_requires", "extra_requires_files")):
        if getattr(attrs, listed) and getattr(attrs, in_file):
            fail("give %s or %s, not both" % (listed, in_file))
    py_info = _py_info(attrs.deps)
    check_one_mlir(py_info)
    given_version = ctx.expand_make_variables("version", attrs.version, {})
    stem = escape_distribution(attrs.distribution) + "-" + normalize_version(given_version)
    placed = [(_stripped(path_in_repository(file), attrs.strip_path_prefixes), file) for file in ctx.files.deps]
    placed += _data_files(ctx, stem + ".data")
    placed += [("%s.dist-info/%s" % (stem, name), _one_file("extra_distinfo_files", target)) for target, name in attrs.extra_distinfo_files.items()]
    files = [file for _, file in placed]
    targets = attrs.deps + attrs.data_files.keys()
    loaded = [file for target in targets for file in loadable(target)]
    tags, origins = _tags(ctx, targets, files, loaded), describe_origins(ctx, targets, files + loaded)

    name = "-".join([stem] + tags["tags"])
    wheel = ctx.actions.declare_file(name + ".whl")
    debug = [ctx.actions.declare_file(name + ".debug.tar.gz")] if origins.can_strip else []
    name_file = ctx.actions.declare_file(ctx.label.name + ".name")
    ctx.actions.write(name_file, wheel.basename)
    fields = {name: getattr(attrs, name) for name in _COPIED}
    description = write_description(ctx, "wheel", fields | tags | origins.fields | {
        "description_file": ctx.file.description_file.path if ctx.file.description_file else None,
        "entry_points": _entry_points(ctx),
        "extra_requires_files": [[extra, _one_file("extra_requires_files", target).path] for target, extra in attrs.extra_requires_files.items()],
        "files": [[place, file.path] for place, file in placed],
        "installed": py_info.installed.to_list(),
        "loadable": paths(loaded),
        "requires_file": ctx.file.requires_file.path if ctx.file.requires_file else None,
        "stem": stem,
        "version": given_version,
    })
    inputs = [description] + files + loaded + ctx.files.description_file + ctx.files.requires_file + ctx.files.extra_requires_files
    outputs = [wheel] + debug
    run_tool(ctx, "make_wheel.py", paths([description] + outputs), depset(inputs, transitive = [origins.inputs]), outputs, "Packing", origins.are_pinned)
    return [
        DefaultInfo(files = depset([wheel]), runfiles = ctx.runfiles([wheel])),
        OutputGroupInfo(debug = depset(debug)),
        PyWheelInfo(wheel = wheel, name_file = name_file),
    ]

# The action gets these as they are.
_COPIED_ATTRS = {
    "author": attr.string(doc = "Who wrote it."),
    "author_email": attr.string(doc = "Their address."),
    "classifiers": attr.string_list(doc = "Its Trove classifiers."),
    "compress": attr.bool(default = True, doc = "Whether to compress the files."),
    "description_content_type": attr.string(doc = "The type of `description_file`, if not that of its extension."),
    "distribution": attr.string(mandatory = True, doc = "The project's name."),
    "external_libraries": attr.string_list(
        doc = "Patterns for the sonames of libraries that another package or the machine provides. rules_python lacks this.",
    ),
    "extra_requires": attr.string_list_dict(doc = "The requirements of each extra."),
    "force_zip64": attr.bool(doc = "Whether to use Zip64 also for small files."),
    "homepage": attr.string(doc = "The project's address."),
    "license": attr.string(doc = "Its license."),
    "project_urls": attr.string_dict(doc = "More addresses, by label."),
    "python_requires": attr.string(doc = "The versions of Python that it needs, such as `>=3.10`."),
    "requires": attr.string_list(doc = "Its requirements."),
    "summary": attr.string(doc = "One line about it."),
}
_COPIED = _COPIED_ATTRS.keys()

py_wheel_rule = rule(
    implementation = _py_wheel,
    doc = "A wheel of the files of `deps`, with the shared libraries that they load.",
    attrs = _COPIED_ATTRS | TOOL_ATTRS | INTERPRETER_ATTRS | {
        "deps": attr.label_list(
            aspects = [origins_aspect],
            allow_files = True,
            doc = "Targets whose own files go in. `py_package` gathers dependencies.",
        ),
        "version": attr.string(mandatory = True, doc = "Its version. It may use Make variables, as in `$(VERSION)`."),
        "python_tag": attr.string(default = "py3", doc = "The Pythons that it is for."),
        "abi": attr.string(default = "none", doc = "Their ABI."),
        "platform": attr.string(default = "any", doc = "The platform. With shared libraries, `any` becomes the true one."),
        "strip_path_prefixes": attr.string_list(doc = "Folders to take off the paths of `deps`. The first that fits counts."),
        "console_scripts": attr.string_dict(doc = "Commands, each with its `module:function`."),
        "entry_points": attr.string_list_dict(doc = "Lines of `name = module:function`, by group."),
        "data_files": attr.label_keyed_string_dict(
            aspects = [origins_aspect],
            allow_files = True,
            doc = "Files with their paths under `data/`, `headers/`, `platlib/`, `purelib/` or `scripts/`.",
        ),
        "description_file": attr.label(allow_single_file = True, doc = "The text about the project."),
        "extra_distinfo_files": attr.label_keyed_string_dict(allow_files = True, doc = "Files with their names in `.dist-info`."),
        "requires_file": attr.label(allow_single_file = True, doc = "`requires`, one to a line."),
        "extra_requires_files": attr.label_keyed_string_dict(allow_files = True, doc = "Such files, each with its extra."),
        "stamp": attr.int(default = -1, values = [-1, 0, 1], doc = "It has no effect: a `{KEY}` to stamp is an error."),
    },
    provides = [PyWheelInfo],
)

def _py_wheel_dist(ctx):
    folder, wheel = ctx.actions.declare_directory(ctx.attr.out), ctx.attr.wheel[PyWheelInfo].wheel
    ctx.actions.run_shell(
        command = 'cp -- "$1" "$2"',
        arguments = [wheel.path, folder.path],
        inputs = [wheel],
        outputs = [folder],
        execution_requirements = PINNED,
        mnemonic = "CopyToDirectory",
    )
    return [DefaultInfo(files = depset([folder]), runfiles = ctx.runfiles([folder]))]

py_wheel_dist = rule(
    implementation = _py_wheel_dist,
    doc = "A folder that holds a wheel, as `dist/` does.",
    attrs = {
        "out": attr.string(mandatory = True, doc = "The folder's name."),
        "wheel": attr.label(mandatory = True, providers = [PyWheelInfo], doc = "The wheel."),
    },
)

def _no_publishing_impl(_ctx):
    fail("pybuild does not publish wheels: build the wheel, and run twine on it")

_no_publishing = rule(implementation = _no_publishing_impl, doc = "Says that a wheel cannot be published from here.")

def py_wheel(*, name, dist_folder = None, twine = None, twine_binary = None, publish_args = [], **attributes):
    """A wheel, with the shared libraries that its files load. `<name>.dist` is a folder that holds it.

    Args:
      name: the name in its label.
      dist_folder: the name of that folder, if not `<name>_dist`.
      twine: not supported; `<name>.publish` is an error that says so.
      twine_binary: likewise.
      publish_args: likewise.
      **attributes: those of `py_wheel_rule`.
    """
    common = {key: attributes[key] for key in ("testonly", "visibility", "target_compatible_with") if key in attributes}
    common["tags"] = list(attributes.get("tags") or []) + ["manual"]
    py_wheel_rule(name = name, **attributes)
    py_wheel_dist(name = name + ".dist", wheel = name, out = dist_folder or name + "_dist", **common)
    _no_publishing(name = name + ".publish", **common)
