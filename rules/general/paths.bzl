"""Paths, as text."""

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
