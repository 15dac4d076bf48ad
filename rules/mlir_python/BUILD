# The rules for a dialect's Python bindings.

exports_files(glob([
    "*.py",
    "*.sh",
]))
