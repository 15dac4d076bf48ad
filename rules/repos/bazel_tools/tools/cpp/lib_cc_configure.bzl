"""Helps repository rules that look for a compiler on this machine."""

def escape_string(arg):
    """Doubles each percent sign, which a toolchain's flags would take for the start of a variable."""
    return None if arg == None else str(arg).replace("%", "%%")

def split_escaped(string, delimiter):
    """Splits at each delimiter. A percent sign makes the character after it plain."""
    parts = [""]
    is_escaped = False
    for character in string.elems():
        if is_escaped or character not in ("%", delimiter):
            parts[-1] += character
        elif character == delimiter:
            parts.append("")
        is_escaped = character == "%" and not is_escaped
    return parts if string else []

def get_starlark_list(values):
    """The inside of a list of strings, for a template."""
    return ",\n    ".join([repr(str(value)) for value in values])

def auto_configure_fail(msg):
    fail("cannot configure: " + msg)

def auto_configure_warning(msg):
    print("while configuring: " + msg)

def resolve_labels(repository_ctx, labels):
    """The path of each label, by its text."""
    return {label: repository_ctx.path(Label(label)) for label in labels}

def get_env_var(repository_ctx, name, default = None, enable_warning = True):
    """The variable's value, or else the default, which there must then be."""
    value = repository_ctx.getenv(name)
    if value != None:
        return value
    if default == None:
        auto_configure_fail("the variable %s is not set" % name)
    if enable_warning:
        auto_configure_warning("the variable %s is not set, so '%s' is used" % (name, default))
    return default

def which(repository_ctx, cmd, default = None):
    """The path of a program, as a string, or else the default."""
    found = repository_ctx.which(cmd)
    return default if found == None else str(found)

def which_cmd(repository_ctx, cmd, default = None):
    """The same, escaped. It fails if there is neither."""
    found = which(repository_ctx, cmd, default)
    if found == None:
        auto_configure_fail("PATH has no program '%s'" % cmd)
    return escape_string(found)

def execute(repository_ctx, command, environment = None, expect_failure = False, expect_empty_output = False):
    """What a program prints, stripped. It fails if the program does not end and print as expected."""
    result = repository_ctx.execute(command, environment = environment or {})
    output = result.stdout.strip()
    if expect_failure != (result.return_code != 0):
        auto_configure_fail("%s ended with code %d:\n%s" % (command, result.return_code, result.stderr))
    if expect_empty_output == bool(output):
        auto_configure_fail("%s printed %s" % (command, repr(output) if output else "nothing"))
    return output

def get_cpu_value(repository_ctx):
    """The host's processor, as --cpu names it."""
    return {"amd64": "k8", "ppc64le": "ppc"}.get(repository_ctx.os.arch, repository_ctx.os.arch)
