"""Keeps a name from becoming shell syntax."""

_PLAIN = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"

def shell_path(path):
    """The path as one word that neither the shell nor a program takes for anything else."""
    if path.startswith("-"):
        path = "./" + path
    return "'" + path.replace("'", "'\\''") + "'" if path.strip(_PLAIN) else path
