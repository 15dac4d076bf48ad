"""cc_sysroot."""

load("//cc/toolchains:args.bzl", "cc_args")

_ACTIONS = [Label("//cc/toolchains/actions:compile_actions"), Label("//cc/toolchains/actions:link_actions")]

def cc_sysroot(*, name, sysroot, actions = _ACTIONS, args = [], **attributes):
    """A `cc_args` that passes `sysroot`, a `directory`, as `--sysroot`."""
    cc_args(name = name, actions = actions, args = ["--sysroot={sysroot}"] + args, format = {"sysroot": sysroot} | attributes.pop("format", {}), **attributes)
