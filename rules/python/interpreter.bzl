"""One Python interpreter, as a target."""

InterpreterInfo = provider(
    doc = "A pinned Python.",
    fields = {
        "program": "The interpreter, a File. An action that has it sees all of that Python.",
        "version": "Such as `3.12`.",
        "full_version": "Such as `3.12.4`.",
    },
)

def _interpreter(ctx):
    version = ctx.attr.version
    return InterpreterInfo(program = ctx.file.program, version = ".".join(version.split(".")[:2]), full_version = version)

interpreter = rule(
    implementation = _interpreter,
    doc = "Describes the Python of a toolchain repository.",
    attrs = {
        "program": attr.label(allow_single_file = True, mandatory = True, doc = "The interpreter."),
        "version": attr.string(mandatory = True, doc = "Its version."),
    },
)

INTERPRETER_ATTRS = {"_interpreter": attr.label(default = Label(":interpreter"), providers = [InterpreterInfo])}
