"""whl_filegroup, and the label `whl` of an installed wheel."""

load("//rules/general:host.bzl", "PINNED")

_InstalledInfo = provider(doc = "A wheel that pip.parse has installed.", fields = {"anchor": "The file at its root."})

def _installed_wheel(ctx):
    # Any rule but whl_filegroup would take the target's file for an archive, so asking for it fails.
    archive = ctx.actions.declare_file(ctx.label.name + ".whl")
    ctx.actions.run_shell(
        command = 'echo "$1" >&2; exit 1',
        arguments = ["pybuild keeps no archive of the wheel %s: only whl_filegroup can use its label `whl`" % ctx.label.name],
        outputs = [archive],
        execution_requirements = PINNED,
        mnemonic = "WheelArchive",
        progress_message = "Looking for the archive of " + ctx.label.name,
    )
    return [DefaultInfo(files = depset([archive])), _InstalledInfo(anchor = ctx.file.wheel)]

installed_wheel = rule(
    implementation = _installed_wheel,
    doc = "Stands for a wheel's archive in `whl_filegroup`.",
    attrs = {"wheel": attr.label(allow_single_file = True, mandatory = True, doc = "The installed package.")},
)

def _whl_filegroup(ctx):
    is_installed = _InstalledInfo in ctx.attr.whl
    wheel = ctx.attr.whl[_InstalledInfo].anchor if is_installed else ctx.file.whl
    folder = ctx.actions.declare_directory(ctx.label.name)
    ctx.actions.run(
        executable = ctx.file._python,
        arguments = ["-I", "-B", ctx.file._script.path, wheel.dirname if is_installed else wheel.path, ctx.attr.pattern, folder.path],
        inputs = [ctx.file._script, wheel],
        outputs = [folder],
        execution_requirements = PINNED,
        mnemonic = "PyExtractWheelFiles",
        progress_message = "Taking the files of %{label} from its wheel",
    )
    return DefaultInfo(files = depset([folder]), runfiles = ctx.runfiles([folder] if ctx.attr.runfiles else []))

whl_filegroup = rule(
    implementation = _whl_filegroup,
    doc = "A folder of some files of a wheel, with the paths that they have in it.",
    attrs = {
        "whl": attr.label(allow_single_file = True, mandatory = True, doc = "A .whl file, or such as `@pypi//numpy:whl`."),
        "pattern": attr.string(doc = "A regular expression for the start of their paths. By default it takes all."),
        "runfiles": attr.bool(doc = "Whether the folder is among the target's runfiles."),
        "_python": attr.label(default = "@python//:python", allow_single_file = True, cfg = "exec"),
        "_script": attr.label(default = Label(":wheel_files.py"), allow_single_file = True),
    },
)
