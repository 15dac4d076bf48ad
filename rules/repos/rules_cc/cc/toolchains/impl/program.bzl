"""What it takes to run a target."""

load(":info.bzl", "ToolInfo", "files_of")

def plain_tool(target):
    """Returns a `ToolInfo` for a program, or for a target that has one file."""
    files = [target.files_to_run.executable] if target.files_to_run.executable else target.files.to_list()
    if len(files) != 1:
        fail("%s must be a program or one file, and it has %d files" % (target.label, len(files)))
    return ToolInfo(file = files[0], files = files_of([target]), requirements = [], env = [], include_folders = [], capabilities = [])
