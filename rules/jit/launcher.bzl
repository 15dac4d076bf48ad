"""The script that starts a test."""

load("//rules/general:words.bzl", "quote")

visibility("//rules/...")

# A test runner starts it among its runfiles, and a user from anywhere.
_PREAMBLE = """\
#!/bin/bash
if [[ -z $TEST_SRCDIR && -d $0.runfiles ]]; then cd -- "$0.runfiles/"{workspace} || exit; fi
"""

def run_path(file):
    """Returns the path of `file` from the test's working directory, in a form that is never an option."""
    return "./" + file.short_path

def write_launcher(ctx, lines):
    """Writes the test's executable, which runs `lines` of bash among the runfiles, and returns it."""
    launcher = ctx.actions.declare_file(ctx.label.name + ".sh")
    text = _PREAMBLE.format(workspace = quote(ctx.workspace_name)) + "".join([line + "\n" for line in lines])
    ctx.actions.write(launcher, text, is_executable = True)
    return launcher
