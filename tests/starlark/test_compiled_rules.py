"""The built-in rules make the same actions and errors, whether they are compiled or run in starlark-go."""

import json
import random
import shutil

import pytest
from harness import CHECKOUT, OUTPUTS

from pybuild.loading.compiled_files import compiled_source
from pybuild.starlark.compiled import entries

EXAMPLES = sorted(path.parent.name for path in CHECKOUT.glob("examples/*/MODULE.bazel"))
# A user's rule between built-in ones, so that providers cross in both directions.
WRAPPER = """
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")

def _wrapper(ctx):
    toolchain = find_cc_toolchain(ctx)
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    common = dict(actions = ctx.actions, feature_configuration = features, cc_toolchain = toolchain)
    common["name"] = ctx.label.name
    infos = [dep[CcInfo] for dep in ctx.attr.deps]
    context, outputs = cc_common.compile(
        srcs = ctx.files.srcs,
        public_hdrs = [header for info in infos for header in info.compilation_context.direct_public_headers],
        compilation_contexts = [info.compilation_context for info in infos],
        **common
    )
    linking, _ = cc_common.create_linking_context_from_compilation_outputs(
        compilation_outputs = outputs,
        linking_contexts = [info.linking_context for info in infos],
        **common
    )
    owners = [str(each.owner) for each in linking.linker_inputs.to_list() if each.libraries]
    ctx.actions.write(ctx.actions.declare_file(ctx.label.name + ".txt"), repr(owners))
    return [CcInfo(compilation_context = context, linking_context = linking)]

wrapper = rule(
    _wrapper,
    attrs = {"srcs": attr.label_list(allow_files = True), "deps": attr.label_list()},
    toolchains = use_cc_toolchain(),
    fragments = ["cpp"],
)
"""
NAMES = ["a", "é", "a b", "d/e", "ü" * 110, "x+y"]
WORDS = [
    "-O1",
    "-DA='é b'",
    "-I$(GENDIR)",
    "-MD",
    "-Wp,-MD,x",
    "-x c",
    "-g",
    "-lm",
    "-L/x",
    "-Xclang -ast-dump",
]
MISTAKES = ["'open", "$(nothing)", "$(location :nothing)", "a b"]
FEATURES = ["asan", "layering_check", "thin_lto", "opt", "-fastbuild", "unheard_of", "no_copts_tokenization"]


@pytest.fixture
def compiled_files(monkeypatch):
    files, run_module = [], entries.run_module
    monkeypatch.setattr(entries, "run_module", lambda x, y: files.append(x.filename) or run_module(x, y))
    return files


@pytest.fixture
def both_ways(workspace, compiled_files):
    """Runs a command each way, and gives the result once they have agreed."""

    def run(*args, code=0):
        results = []
        for way in ("starlark-go", "compiled"):
            workspace.restart()
            compiled_files.clear()
            results.append(workspace.pybuild(*args, code=code, env={"PYBUILD_RULES": way}))
            assert bool(compiled_files) == (way == "compiled")
        said = [
            [line for line in x.err.splitlines() if not line.startswith(("Fetching", "FAILED"))]
            for x in results
        ]
        assert results[0].out == results[1].out
        return results[1], said

    return run


def actions(both_ways, *flags):
    return json.loads(both_ways("aquery", "--output=json", *flags, "deps(//...)")[0].out)


@pytest.mark.parametrize(
    "flags", [[], ["-c", "opt", "--features=thin_lto", "--collect_code_coverage"]], ids=str
)
def test_the_tree(workspace, both_ways, flags):
    workspace.copy("ocml", "dnn", "jit", "targets")
    shutil.copy(CHECKOUT / "MODULE.bazel", workspace.root)
    assert len(actions(both_ways, *flags)) > 100


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example(workspace, both_ways, name):
    shutil.copytree(CHECKOUT / "examples" / name, workspace.root, ignore=OUTPUTS, dirs_exist_ok=True)
    assert actions(both_ways)


def test_the_template(workspace, both_ways):
    (workspace.root / "MODULE.bazel").unlink()
    workspace.pybuild("init", "--template=mlir")
    assert len(actions(both_ways)) > 10


def generated(seed, words):
    chance = random.Random(seed)

    def some(choices):
        return chance.sample(choices, chance.randint(0, min(2, len(choices))))

    files, libraries, lines = {"wrapper.bzl": WRAPPER}, [], ['load(":wrapper.bzl", "wrapper")']
    for number in range(60):
        name, kind = (
            f"{chance.choice(NAMES)}{number}",
            chance.choice(["cc_library", "wrapper", "cc_binary", "cc_test"]),
        )
        sources = [f"{name}.{chance.choice(['c', 'cc', 'S'])}"]
        given = {"name": name, "srcs": sources, "deps": some(libraries)}
        if kind != "wrapper":
            given |= {"copts": some(words), "linkopts": some(words), "features": some(FEATURES)}
            given |= {
                "defines": some(words[1:2] + words[len(WORDS) :]),
                "linkstatic": chance.choice([0, 1, True]),
            }
        if kind == "cc_library":
            given |= {
                "hdrs": [f"{name}.h"],
                "include_prefix": chance.choice(["", "ö"]),
                "includes": some([".", "d"]),
            }
        libraries += [name] if kind in ("cc_library", "wrapper") else []
        files |= dict.fromkeys([*sources, f"{name}.h"], "")
        lines.append(f"{kind}(**{given!r})")
    return files | {"BUILD": "\n".join(lines)}


@pytest.mark.parametrize("seed", range(2))
def test_generated_targets(workspace, both_ways, seed):
    workspace.write(generated(seed, WORDS))
    assert len(actions(both_ways)) > 100


def test_generated_mistakes(workspace, both_ways):
    workspace.write(generated(0, WORDS + MISTAKES))
    result, (interpreted, compiled) = both_ways("build", "--nobuild", "-k", "//...", code=1)
    assert result.err.count("ERROR") > 3
    assert [line for line in compiled if line in interpreted] == compiled


def test_a_users_toolchain_may_give_a_built_in_rule_a_closure(workspace, both_ways):
    workspace.write({
        "own.bzl": """
            def _own(ctx):
                text = ctx.attr.text
                def compile(rule_ctx, tools, program):
                    rule_ctx.actions.write(program.output, text + tools[0] + rule_ctx.attr.name)
                    return []
                info = struct(compile = compile, tools = ["tool "], test_requirements = {})
                return [platform_common.ToolchainInfo(hpvm = info)]

            own = rule(_own, attrs = {"text": attr.string()})
        """,
        "BUILD": """
            load("@pybuild//rules:defs.bzl", "hpvm_binary")
            load(":own.bzl", "own")
            own(name = "own", text = "the ")
            toolchain(name = "t", toolchain = ":own", toolchain_type = "@pybuild//rules/hpvm:toolchain_type")
            hpvm_binary(name = "net", src = "net.cpp", codegen_target = "cudnn")
        """,
        "net.cpp": "",
    })  # fmt: skip
    found = actions(both_ways, "--extra_toolchains=//:t")
    assert "the tool net" in [action.get("content") for action in found]


def test_a_stand_in_shares_lists_and_closures_with_its_caller(workspace):
    macro = """
        load("@bazel_tools//tools/build_defs/repo:utils.bzl", "maybe")
        load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "flag_group")
        load("@rules_cc//cc/common:cc_helper.bzl", "cc_helper")

        def macro():
            words = ["-a"]
            group = flag_group(flags = words)
            cc_helper.tokenize(words, "-b '-c d'")
            def inner(name):
                native.filegroup(name = name, tags = group.flags)
            maybe(inner, "t")
    """
    workspace.write({"m.bzl": macro, "BUILD": 'load(":m.bzl", "macro")\nmacro()'})
    assert "BUILD:2:6" in workspace.pybuild("query", "--output=location", "attr(tags, '-c d', //:t)").out


def test_what_a_user_puts_in_place_of_a_built_in_repository_is_not_compiled(workspace, compiled_files):
    workspace.write({"BUILD": 'load("@platforms//:own.bzl", "x")\nfilegroup(name = x)'})
    workspace.write({"p/MODULE.bazel": 'module(name = "platforms")', "p/own.bzl": 'x = "a"', "p/BUILD": ""})
    workspace.pybuild("query", "//:a", f"--override_repository=platforms={workspace.root}/p")
    assert compiled_files and all(file.startswith(f"{CHECKOUT}/rules/") for file in compiled_files)


def test_a_wrong_value_of_the_switch(workspace):
    assert "PYBUILD_RULES must be" in workspace.build(code=2, env={"PYBUILD_RULES": "go"}).err


def test_kept_bytecode_is_used_only_for_the_same_text_and_only_if_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    text = b'load(":b.bzl", "b")\ndef f(x):\n    return x.y()\n'
    made, restored = compiled_source(text, "a.bzl"), compiled_source(text, "a.bzl")
    assert restored.stored() == made.stored() and restored.loads == made.loads
    # Only a file that was parsed knows its own text.
    assert hasattr(made, "_lines") and not hasattr(restored, "_lines")
    assert compiled_source(text.replace(b"f(", b"g("), "a.bzl").defined == ["g"]
    for file in tmp_path.glob("pybuild/compiled-rules/*"):
        file.write_bytes(file.read_bytes()[:-9])
    assert compiled_source(text, "a.bzl").stored() == made.stored()
