"""Paths, as text."""

visibility("//rules/...")

# Linux allows 255 bytes.
_LONGEST_NAME = 200
_PORTABLE = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

# The starts of the tags that a target's actions take on.
_ACTION_TAGS = ("block-", "cpu:", "depends-on-", "device:", "host-", "local", "no-", "requires-", "resources:", "supports-")

def normalize(path):
    """Returns `path` without `.`, `..` and empty parts, or None if it climbs out of its root."""
    parts = []
    for part in path.split("/"):
        if part == "..":
            if not parts:
                return None
            parts.pop()
        elif part not in ("", "."):
            parts.append(part)
    return "/".join(parts)

def runfiles_path(ctx, file):
    """Returns the path of `file` from the root of the runfiles."""
    path = file.short_path
    return path[len("../"):] if path.startswith("../") else ctx.workspace_name + "/" + path

def digest(text):
    """Returns up to 17 characters that tell `text` from other texts."""
    return "%x-%x" % (hash(text) & 0xffffffff, hash(text[::-1]) & 0xffffffff)

def shared_name(ctx, recipe):
    """Returns the name for a shareable output that `recipe` decides. Targets with other tags make other actions."""
    return digest(repr([recipe, sorted([tag for tag in ctx.attr.tags if tag.startswith(_ACTION_TAGS)])]))

def fit_name(path):
    """Returns `path`, with a shorter last part if that would leave no room for suffixes in a file name."""
    if len(path) <= _LONGEST_NAME:
        return path
    folder, slash, name = path.rpartition("/")
    if len(name) <= _LONGEST_NAME:
        return path
    return folder + slash + digest(name) + "-" + "".join([each for each in name[-80:].elems() if each in _PORTABLE])
