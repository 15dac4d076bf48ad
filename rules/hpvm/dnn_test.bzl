"""Runs a benchmark and checks its accuracy."""

load("//rules/general:host.bzl", "BY_PROCESSOR")
load("//rules/general:words.bzl", "operand", "quote")
load("//rules/target:transitions.bzl", "on_cpu")
load(":binary.bzl", "HpvmBinaryInfo")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")

visibility("//rules/...")

def _array(words):
    return "(" + " ".join([quote(word) for word in words]) + ")"

def _decimal(attribute, text):
    if not text.replace(".", "", 1).isdigit():
        fail('%s must be a decimal number in quotes, such as "98.7"; got %r' % (attribute, text))
    return text

def _expectation(ctx):
    if bool(ctx.attr.accuracy) == bool(ctx.file.accuracies):
        fail("give either accuracy or accuracies")
    if ctx.attr.accuracy:
        return ["value", _decimal("accuracy", ctx.attr.accuracy)]
    network = ctx.attr.network or ctx.attr.binary.label.name.removesuffix("_cudnn")
    return ["table", ctx.file.accuracies.short_path, network]

def _whole_cores(tags):
    """A test may also reserve part of a core. A tag that is no number is refused when the test runs."""
    amounts = [tag.rpartition(":")[2] for tag in sorted(tags) if tag.startswith(("cpu:", "resources:cpu:"))]
    whole = amounts[-1].partition(".")[0] if amounts else ""
    return max(1, int(whole)) if whole.isdigit() else 1

def _hpvm_dnn_test(ctx):
    conf, codegen_target = ctx.file.conf_file, ctx.attr.binary[HpvmBinaryInfo].codegen_target
    if conf and codegen_target != "tensor":
        fail("conf_file has no effect on %s, which is compiled for cudnn" % ctx.attr.binary.label)
    if not float(_decimal("tolerance", ctx.attr.tolerance)):
        fail("tolerance must be above 0: a test passes only when the difference is under it")
    settings = [
        "cores=%d" % _whole_cores(ctx.attr.tags),
        "benchmark=" + quote(ctx.executable.binary.short_path),
        "benchmark_args=" + _array(["-c", operand(conf.short_path)] if conf else []),
        "checker=" + quote(ctx.executable._checker.short_path),
        "checker_args=" + _array([ctx.attr.tolerance] + _expectation(ctx)),
    ]
    script = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.expand_template(
        template = ctx.file._script,
        output = script,
        substitutions = {"# @SETTINGS@": "\n".join(settings)},
        is_executable = True,
    )

    programs = [ctx.executable.binary, ctx.executable._checker]
    runfiles = ctx.runfiles(programs + ctx.files.accuracies + ctx.files.conf_file + ctx.files.data).merge_all([
        target[DefaultInfo].data_runfiles
        for target in [ctx.attr.binary, ctx.attr._checker] + ctx.attr.data
    ])

    # oneDNN splits its sums by the sizes of the processor's caches, and no setting fixes those.
    requirements = ctx.toolchains[TOOLCHAIN_TYPE].hpvm.test_requirements | (BY_PROCESSOR if codegen_target == "cudnn" else {})
    return [
        DefaultInfo(executable = script, runfiles = runfiles),
        RunEnvironmentInfo(environment = ctx.attr.env),
        testing.ExecutionInfo(requirements),
    ]

hpvm_dnn_test = rule(
    implementation = _hpvm_dnn_test,
    doc = """Runs an `hpvm_binary` in a folder of its own. Passes if it exits with 0 and its `final_accuracy` differs
        from the expected percentage, in either direction, by less than `tolerance`.""",
    attrs = {
        "binary": attr.label(
            doc = "The `hpvm_binary`.",
            mandatory = True,
            executable = True,
            cfg = "target",
            providers = [HpvmBinaryInfo],
        ),
        "accuracy": attr.string(doc = 'The expected percentage, such as `"98.7"`.'),
        "accuracies": attr.label(doc = "In place of `accuracy`, a file of lines `NETWORK PERCENTAGE`.", allow_single_file = True),
        "network": attr.string(doc = "The line of `accuracies` to use. By default the binary's name, less any `_cudnn`."),
        "tolerance": attr.string(doc = "The difference, in percentage points, at which the test fails.", default = "0.05"),
        "conf_file": attr.label(doc = "A tuner file to pass as `-c FILE`, in place of the binary's own.", allow_single_file = True),
        "data": attr.label_list(doc = "More files that the run reads.", allow_files = True),
        "env": attr.string_dict(doc = "Environment variables for the run."),
        "_checker": attr.label(default = Label(":check_accuracy"), executable = True, cfg = "target"),
        "_script": attr.label(default = Label(":dnn_test.sh"), allow_single_file = True),
    },
    cfg = on_cpu,
    test = True,
    toolchains = [TOOLCHAIN_TYPE],
)
