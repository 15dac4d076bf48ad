"""One Python interpreter, as a target."""

InterpreterInfo = provider(
    doc = "A pinned Python.",
    fields = {
        "program": "The interpreter, a File. An action that has it sees all of that Python.",
        "library": "libpython, a File, or None if it has none.",
        "version": "Such as `3.12`.",
        "full_version": "Such as `3.12.4`.",
    },
)

def _interpreter(ctx):
    version = ctx.attr.version
    return InterpreterInfo(
        program = ctx.file.program,
        library = ctx.files.libraries[0] if ctx.files.libraries else None,
        version = ".".join(version.split(".")[:2]),
        full_version = version,
    )

interpreter = rule(
    implementation = _interpreter,
    doc = "Describes the Python of a toolchain repository.",
    attrs = {
        "program": attr.label(allow_single_file = True, mandatory = True, doc = "The interpreter."),
        "libraries": attr.label_list(allow_files = True, doc = "libpython, if it has one."),
        "version": attr.string(mandatory = True, doc = "Its version."),
    },
)

INTERPRETER_ATTRS = {"_interpreter": attr.label(default = Label(":interpreter"), providers = [InterpreterInfo])}

# For a rule that describes one Python.
CHOSEN_INTERPRETER_ATTRS = {
    "interpreter": attr.label(default = Label(":interpreter"), providers = [InterpreterInfo], doc = "By default, the Python in use."),
}
