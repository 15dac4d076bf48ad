"""Rules and aspects that say what they see, between << and >>."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

Value = provider(fields = ["value"])

def say(*words):
    print("<" + "<%s>" % " ".join([str(word) for word in words]) + ">")

def _name(ctx):
    return "%s:%s%s" % (ctx.label.package, ctx.label.name, " (tool)" if "-exec" in ctx.bin_dir.path else "")

def _marked(words):
    return [word for word in words if "MARK" in word]

def _flags(target, ctx):
    for action in target.actions:
        output = action.outputs.to_list()[0].basename if action.outputs else ""
        if action.mnemonic == "CppCompile":
            say(_name(ctx), "compiles", output.partition(".")[0], "with", _marked(action.argv))
    return []

flags = aspect(_flags, attr_aspects = ["deps", "implementation_deps", "tools"])

def _files(target, ctx):
    def paths(runfiles):
        # Each tool has its own way to give a program its shared libraries, and pybuild's brings a C++ runtime.
        found = [file.short_path for file in runfiles.files.to_list()] + [link.path for link in runfiles.symlinks.to_list()]
        return sorted({path: None for path in found if not path.startswith(("_solib", "../llvm")) and "_C" not in path})

    info = target[DefaultInfo]

    # A cc_library's shared form is among its outputs only in Bazel. What counts is that programs get it.
    say(_name(ctx), "files", sorted([file.short_path for file in info.files.to_list() if file.extension != "so"]))
    if ctx.rule.kind in ("cc_binary", "sh_binary", "gathering_program"):
        say(_name(ctx), "runfiles", paths(info.default_runfiles))
    return []

files = aspect(_files)

def _libraries(target, ctx):
    if CcInfo in target and ctx.rule.kind == "cc_library":
        inputs = target[CcInfo].linking_context.linker_inputs.to_list()
        say(_name(ctx), "links", [(each.owner.name, list(each.user_link_flags)) for each in inputs if each.libraries or each.user_link_flags])
    for action in target.actions:
        if action.mnemonic == "CppLink" and ctx.rule.kind != "cc_library":
            say(_name(ctx), "is linked with", _marked(action.argv))
    return []

libraries = aspect(_libraries)

def _gatherer(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".out")
    ctx.actions.write(output, "", is_executable = True)
    runfiles = ctx.runfiles(ctx.files.own, collect_default = "default" in ctx.attr.collects, collect_data = "data" in ctx.attr.collects)
    fields = {field: runfiles for field in ctx.attr.fields}
    return DefaultInfo(files = depset([output]), executable = output if ctx.attr.runs else None, **fields)

_GATHERED = {name: attr.label_list(allow_files = True) for name in ("srcs", "deps", "data", "own")} | {
    "collects": attr.string_list(),
    "fields": attr.string_list(),
    "runs": attr.bool(),
}
gatherer = rule(_gatherer, attrs = _GATHERED)
gathering_program = rule(_gatherer, attrs = _GATHERED, executable = True)

def _shown(value):
    if type(value) == "Target":
        return value.label.name
    return [_shown_item(item) for item in value] if type(value) == "list" else value

def _shown_item(item):
    return item.label.name if type(item) == "Target" else item

def _probe(ctx):
    cpp, platforms = ctx.fragments.cpp, ctx.fragments.platform
    seen = {
        "features": (sorted(ctx.features), sorted(ctx.disabled_features)),
        "flags": [_marked(each) for each in (cpp.copts, cpp.conlyopts, cpp.cxxopts, cpp.linkopts)],
        "variables": sorted([item for item in ctx.var.items() if not item[0].endswith("DIR")]),
        "environment": sorted([item for item in ctx.configuration.default_shell_env.items() if item[0] != "PATH"]),
        "platform": [each.name.removesuffix("_platform") for each in (platforms.platform, platforms.host_platform)],
        "settings": [setting[Value].value for setting in ctx.attr.settings],
        "attributes": [_shown(getattr(ctx.attr, name)) for name in ("text", "texts", "table", "number", "deps")],
        "locations": [ctx.expand_location(text, ctx.attr.data) for text in ctx.attr.located],
        "expansions": [ctx.expand_make_variables("expanded", text, ctx.attr.table) for text in ctx.attr.expanded],
    }
    if ctx.attr.shows:
        say(_name(ctx), *[seen[name] for name in ctx.attr.shows])
    if hasattr(ctx.split_attr, "moved"):
        say(_name(ctx), "branches", sorted([(str(key), len(targets)) for key, targets in ctx.split_attr.moved.items()]))

PROBE_ATTRS = {name: attr.string_list() for name in ("shows", "texts", "located", "expanded")} | {
    "text": attr.string(default = "unset"),
    "table": attr.string_dict(),
    "number": attr.int(default = 7),
    "settings": attr.label_list(),
    "deps": attr.label_list(),
    "data": attr.label_list(allow_files = True),
    "tools": attr.label_list(cfg = "exec"),
}

def probe_rule(attrs = {}, **more):
    return rule(_probe, attrs = PROBE_ATTRS | attrs, fragments = ["cpp", "platform"], **more)

probe = probe_rule()

def _setting(ctx):
    return Value(value = ctx.build_setting_value)

string_flag = rule(_setting, build_setting = config.string(flag = True))
bool_flag = rule(_setting, build_setting = config.bool(flag = True))
int_flag = rule(_setting, build_setting = config.int(flag = True))
list_flag = rule(_setting, build_setting = config.string_list(flag = True))
repeated_flag = rule(_setting, build_setting = config.string_list(flag = True, repeatable = True))
variables = rule(lambda ctx: platform_common.TemplateVariableInfo(ctx.attr.table), attrs = {"table": attr.string_dict()})
tool = rule(lambda ctx: platform_common.ToolchainInfo(name = _name(ctx)))

def _tool_user(ctx):
    say(_name(ctx), "uses", getattr(ctx.toolchains["//:type"], "name", None))

tool_user = rule(
    _tool_user,
    attrs = {"tools": attr.label_list(cfg = "exec")},
    toolchains = [config_common.toolchain_type("//:type", mandatory = False)],
)

def _shell(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".out")
    ctx.actions.run_shell(
        command = "%s; touch %s" % (ctx.attr.command, output.path),
        outputs = [output],
        env = ctx.attr.env,
        use_default_shell_env = ctx.attr.default_env,
    )
    return DefaultInfo(files = depset([output]))

shell = rule(_shell, attrs = {"command": attr.string(), "env": attr.string_dict(), "default_env": attr.bool()})

def _plain_test(ctx):
    command = ": {0}; echo '<''<{1} is built>''>'; echo '#!/bin/sh' >{2}; chmod +x {2}"
    ctx.actions.run_shell(command = command.format(CASE, _name(ctx), ctx.outputs.executable.path), outputs = [ctx.outputs.executable])

plain_test = rule(_plain_test, test = True)
other_test = rule(_plain_test, test = True)
plain_program = rule(_plain_test, attrs = {"deps": attr.label_list()}, executable = True)
