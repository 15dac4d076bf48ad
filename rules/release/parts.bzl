"""Describes targets as the parts of a release, in the plain data that tool/assemble.py reads."""

load("//rules/cc:info.bzl", "CcInfo", "merge_cc_infos")
load("//rules/cc:shared_library.bzl", "CcSharedLibraryInfo")
load("//rules/cc:sources.bzl", "is_shared_library")
load("//rules/general:host.bzl", "PINNED")
load("//rules/general:paths.bzl", "runfiles_path")
load("//rules/opencl:info.bzl", "OpenClInfo")
load(":origins.bzl", "gathered", "is_anchor", "origins_aspect")

visibility("//rules/...")

PartInfo = provider(
    doc = "What a release needs to know of a target, beyond its own providers.",
    fields = {
        "public_headers": "A depset of its headers. A target that only wraps others has theirs.",
        "other_headers": "A depset of the headers that those may include, less those of installed packages.",
        "cc_infos": "The `CcInfo`s of the code in it.",
        "is_program": "Whether its rule is executable.",
        "has_data": "Whether it has `data`.",
    },
)

def _as_included(headers):
    """Of a header that a prefix has moved, only the new file is offered."""
    moved = [header for header in headers if "/_virtual_includes/" in header.path]
    names = {header.basename: None for header in moved}
    return moved + [header for header in headers if header.basename not in names]

def _own_headers(target, kind):
    """Returns the headers that the target offers, and all that it has."""

    # The headers of a prebuilt library in another repository are that package's to install.
    if CcInfo not in target or (target.label.repo_name and kind != "cc_library"):
        return [], []
    context = target[CcInfo].compilation_context
    public = _as_included(context.direct_public_headers) + _as_included(context.direct_textual_headers)
    return public, context.direct_headers + context.direct_textual_headers

def _part(target, ctx):
    attrs, kind = ctx.rule.attr, ctx.rule.kind
    deps = [attrs.actual] if kind == "cc_library_fan_out" else getattr(attrs, "deps", [])
    deps = [dep for dep in deps if PartInfo in dep] if type(deps) == "list" else []
    public, everything = _own_headers(target, kind)
    files = target[DefaultInfo].files.to_list()
    is_shared = any([is_shared_library(file.basename) for file in files])
    wraps = not public and (is_shared or not files or kind == "cc_library_fan_out")
    return [PartInfo(
        public_headers = depset(public, transitive = [dep[PartInfo].public_headers for dep in deps if wraps]),
        other_headers = depset(everything, transitive = [dep[PartInfo].other_headers for dep in deps]),
        cc_infos = [each[CcInfo] for each in (deps if is_shared else [target]) if CcInfo in each],
        is_program = (hasattr(attrs, "args") or kind == "filegroup") and not is_shared and _runs_from_runfiles(target),
        has_data = bool(getattr(attrs, "data", None)),
    )]

def _runs_from_runfiles(target):
    info = target[DefaultInfo]
    return info.files_to_run.executable in info.default_runfiles.files.to_list()

parts_aspect = aspect(implementation = _part, attr_aspects = ["actual", "deps"], requires = [origins_aspect], provides = [PartInfo])

def paths(files):
    """Returns the exec paths of a list of files."""
    return [file.path for file in files]

def loadable(target):
    """Returns the files among a target's runfiles that lead to shared libraries: those, and files of packages."""
    files = target[DefaultInfo].default_runfiles.files.to_list()
    return [file for file in files if is_shared_library(file.basename) or is_anchor(file)]

def _runfiles_layout(ctx, runfiles):
    layout = {runfiles_path(ctx, file): file for file in runfiles.files.to_list()}
    layout.update({ctx.workspace_name + "/" + link.path: link.target_file for link in runfiles.symlinks.to_list()})
    layout.update({link.path: link.target_file for link in runfiles.root_symlinks.to_list()})
    return layout

def _repo_mapping(ctx, target, name):
    """Copies the table by which a runfiles library knows repositories. Only an action can see it."""
    program = target[DefaultInfo].files_to_run
    output = ctx.actions.declare_file("_release/%s/%s.repo_mapping" % (ctx.label.name, name))
    ctx.actions.run_shell(
        command = 'if [[ -e $1 ]]; then cat -- "$1"; fi >"$2"',
        arguments = [program.executable.path + ".runfiles/_repo_mapping", output.path],
        tools = [program],
        outputs = [output],
        execution_requirements = PINNED,
        mnemonic = "RepoMapping",
        progress_message = "Reading the repository names of %s" % target.label,
    )
    return output

def describe_program(ctx, target, folder):
    """Returns the description of a program, and the files that it names."""
    program = target[DefaultInfo].files_to_run.executable
    layout = _runfiles_layout(ctx, target[DefaultInfo].default_runfiles)
    loaded = {file: None for file in loadable(target)}
    has_data = PartInfo in target and target[PartInfo].has_data
    mapping = []
    if has_data or [file for file in layout.values() if file != program and file not in loaded]:
        mapping = [_repo_mapping(ctx, target, program.basename)]
    anchors = [file for file in loaded if is_anchor(file)]
    linked, imported = [anchor for anchor, _ in gathered([target], "linked")], gathered([target], "imported")
    description = {
        "source": program.path,
        "place": folder + "/" + program.basename,
        "runfiles": {path: file.path for path, file in layout.items() if not is_anchor(file)},
        "packages": [file.owner.repo_name for file in anchors if file in imported or file not in linked],
        "data_packages": [file.owner.repo_name for file in gathered([target], "in_data") if file in loaded],
        "has_data": has_data,
        "repo_mapping": mapping[0].path if mapping else None,
    }
    return description, [program] + layout.values() + mapping

def describe_headers(target):
    """Returns the description of a library's headers, and the files that it names."""
    if OpenClInfo in target:
        info = target[OpenClInfo]
        public, others, defines = info.headers.to_list(), [], info.defines.to_list()
        includes = info.includes.to_list()
        roots = [(file.root.path + "/" + file.owner.workspace_root).strip("/") or "." for file in public]
    elif PartInfo in target:
        part = target[PartInfo]
        context = merge_cc_infos(cc_infos = part.cc_infos).compilation_context
        public, others, defines = part.public_headers.to_list(), part.other_headers.to_list(), context.defines.to_list()
        includes = context.includes.to_list() + context.system_includes.to_list() + context.external_includes.to_list()
        roots = context.quote_includes.to_list()
    else:
        public, others, defines, includes, roots = [], [], [], [], []
    description = {"public": paths(public), "others": paths(others), "includes": includes, "roots": roots, "defines": defines}
    return description, public + others

def _portable_flags(ctx, linker_input):
    """Returns the link flags that mean something outside the build."""
    flags = list(linker_input.user_link_flags)
    inside = ["external/", "pybuild-out/"] + paths(linker_input.additional_inputs)
    kept = []
    for flag in flags:
        is_relative_folder = flag.startswith("-L") and flag[2:3] not in ("", "/")
        if is_relative_folder or (not flag.startswith(("/", "-L/")) and any([path in flag for path in inside])):
            ctx.warn("the link flag '%s' of %s names a file of the build, so the release leaves it out" % (flag, linker_input.owner))
            if kept and kept[-1] in ("-L", "-T", "-Xlinker"):
                kept.pop()
        else:
            kept.append(flag)
    return kept

def describe_linking(ctx, target):
    """Returns what a consumer of a library must link, in order, and the files that this names."""
    own = [file for file in target[DefaultInfo].files.to_list() if is_shared_library(file.basename)]
    items, flags = [(file, False, True) for file in own], []
    if CcSharedLibraryInfo in target:
        for shared in target[CcSharedLibraryInfo].dynamic_deps.to_list():
            items += [(library.dynamic_library, False, False) for library in shared.linker_input.libraries]
    infos = target[PartInfo].cc_infos if PartInfo in target else []
    for linker_input in merge_cc_infos(cc_infos = infos).linking_context.linker_inputs.to_list():
        is_own = linker_input.owner in (target.label, target.label.same_package_label("per_target/" + target.label.name))
        for library in linker_input.libraries:
            archive = library.pic_static_library or library.static_library

            # A shared library has its archives inside it.
            if archive and not own:
                items.append((archive, library.alwayslink, is_own))
            elif not archive and library.dynamic_library:
                items.append((library.dynamic_library, False, is_own))
            elif not archive:
                flags.append("-l:" + library.interface_library.basename)
        flags += [] if own else _portable_flags(ctx, linker_input)
    if not infos and not own:
        items = [(file, file.extension == "lo", True) for file in target[DefaultInfo].files.to_list() if file.extension in ("a", "lo")]
    described = [
        {"source": file.path, "short_path": runfiles_path(ctx, file), "whole": whole, "own": is_own}
        for file, whole, is_own in items
    ]
    return {"files": described, "flags": flags}, [file for file, _, _ in items]
