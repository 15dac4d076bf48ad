"""What `cmake --install` would put in place, as an archive."""

load(":setup.bzl", "absolute", "work_folder")

visibility("//rules/...")

# An archive keeps modes, links and empty folders, which a directory output does not.
_COMMAND = 'mkdir "$PWD/../installed" && DESTDIR=$PWD/../installed cmake --install . --prefix "$0" >/dev/null && cd ../installed && cmake -E tar cf "$1" .'

def install_archive(ctx, project, prefix):
    """Returns a tar file that has each file under its absolute path."""
    setup, archive = project.setup, ctx.actions.declare_file("_install/%s.tar" % ctx.label.name)
    ctx.actions.run(
        executable = "/bin/sh",
        arguments = ["-c", _COMMAND, prefix, absolute(archive)],
        tools = setup.tools,
        outputs = [archive],
        work_folder = work_folder(ctx, setup, layers = project.default, cwd = "build", seeks_any_name = True),
        env = setup.env,
        execution_requirements = setup.requirements | {"no-remote-cache": ""},
        mnemonic = "CMakeInstall",
        progress_message = "Installing with CMake",
    )
    return archive
