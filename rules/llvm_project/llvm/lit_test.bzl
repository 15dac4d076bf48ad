"""Runs lit on files whose suite has a configuration of its own."""

load("@@pybuild//rules:defs.bzl", "py_test")

_SCRIPT = Label("//llvm:utils/lit/lit.py")

def lit_test(name, srcs, args = None, data = None, deps = None, **kwargs):
    """A test that gives `srcs` to lit, which looks above each for a lit.site.cfg.py or lit.cfg.py in `data`."""
    py_test(
        name = name,
        srcs = [_SCRIPT],
        main = _SCRIPT,
        args = list(args or []) + ["-v"] + ["$(rootpath %s)" % src for src in srcs],
        data = srcs + (data or []),
        deps = deps or [],
        legacy_create_init = False,
        **kwargs
    )

def package_path(label):
    """Returns the folder of a label's package, such as `external/llvm-project/llvm`."""
    parsed = Label(label)
    return "/".join([part for part in (parsed.workspace_root, parsed.package) if part])
