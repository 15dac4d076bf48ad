"""Keeps a name from becoming an option or shell syntax."""

_PLAIN = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"

def operand(path):
    """Returns `path` in a form that is neither an option nor a response file."""
    return "./" + path if path.startswith(("-", "@")) else path

def quote(word):
    """Returns `word` as the shell reads it back."""
    return "'" + word.replace("'", "'\\''") + "'"

def shell_path(path):
    """The path as one word that neither the shell nor a program takes for anything else."""
    path = operand(path)
    return quote(path) if path.strip(_PLAIN) else path
