"""Keeps a name from becoming an option or shell syntax."""

visibility("//rules/...")

_PLAIN = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"

# So little cannot make a command too long, and a list is cheaper than an `Args`.
_FEW_BYTES = 4000

def operand(path):
    """Returns `path` in a form that is neither an option nor a response file."""
    return "./" + path if path.startswith(("-", "@")) else path

def quote(word):
    """Returns `word` as the shell reads it back."""
    return "'" + word.replace("'", "'\\''") + "'"

def double_quoted(text):
    """Returns `text` as a string of C, of the assembler, or of a response file."""
    return '"%s"' % text.replace("\\", "\\\\").replace('"', '\\"')

def shell_path(path):
    """The path as one word that neither the shell nor a program takes for anything else."""
    path = operand(path)
    return quote(path) if path.strip(_PLAIN) else path

def long_arguments(ctx):
    """Returns an `Args` for a program of LLVM, which goes into a response file when a command grows too long."""
    return ctx.actions.args().use_param_file("@%s").set_param_file_format("gcc")

def foldable(ctx, words):
    """Returns arguments for a list of strings, which go into a response file if they are many."""
    return words if len("".join(words)) < _FEW_BYTES else [long_arguments(ctx).add_all(words)]
