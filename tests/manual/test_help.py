"""`pybuild help`, and the reference that is made from the same doc strings."""

import pytest
from harness import CHECKOUT

from pybuild.cli.main import COMMANDS
from pybuild.reference.entries import builtin_names, describe_builtin
from pybuild.reference.markdown import REGENERATE
from pybuild.reference.reader import Reader

OWN_RULES = '''
    load("@llvm//:version.bzl", "LLVM_MAJOR")

    PackInfo = provider(doc = "A pack.", fields = {"size": "Its bytes."})

    _pack = rule(
        implementation = lambda ctx: [],
        doc = "Packs files.",
        attrs = {
            "srcs": attr.label_list(mandatory = True, doc = "What to pack."),
            "level": attr.int(default = LLVM_MAJOR, doc = "How hard to try."),
            "mode": attr.string(values = ["zip", "tar"]),
            "encoded": attr.string(),
            "_tool": attr.label(default = "@llvm//:llvm-ar"),
        },
    )

    def pack(name, srcs, options = {}, quick = False, **kwargs):
        """Packs files, with options.

        Args:
          options: a dict, which goes on
            for two lines.
        """
        _pack(name = name, srcs = srcs, encoded = json.encode(options), **kwargs)

    renamed = pack
    plain = _pack

    def again(name, **kwargs):
        again(name, **kwargs)
'''


@pytest.fixture
def no_toolchains(workspace):
    (workspace.home / ".cache/pybuild/toolchains").unlink()
    yield
    assert {path.name for path in (workspace.home / ".cache/pybuild").iterdir()} <= {"compiled-rules"}


def test_the_reference_is_fresh(workspace):
    fresh = workspace.pybuild("help", "--markdown").out == (CHECKOUT / "docs/rules.md").read_text()
    assert fresh, f"docs/rules.md is stale; run: {REGENERATE}"


def test_everything_built_in_is_documented():
    reader = Reader()
    entries = [describe_builtin(reader, name) for name in builtin_names(reader)]
    assert [entry.name for entry in entries if not entry.doc] == []
    assert [f"{entry.name}.{m.name}" for entry in entries for m in entry.members if not m.doc] == []


def test_commands(workspace):
    listing = workspace.pybuild("help").out
    assert all(f"\n  {name} " in listing for name in COMMANDS)
    assert "...\n" not in listing.partition("Commands:")[2]
    assert workspace.pybuild("help", "build").out == workspace.pybuild("build", "--help").out
    assert "--max_size" in workspace.pybuild("help", "cache", "gc").out
    both = workspace.pybuild("help", "target").out
    assert "Usage: pybuild target" in both and "target: rule" in both


def test_a_built_in_macro_outside_a_workspace(workspace, no_toolchains):
    (workspace.root / "MODULE.bazel").unlink()
    text = workspace.pybuild("help", "jit_test").out
    assert 'load("@pybuild//rules:defs.bzl", "jit_test")' in text
    assert "\n  mlir_passes\n" in text and "\n  entry (string)\n" in text
    assert "argument_files" not in text
    assert "load(" not in workspace.pybuild("help", "cc_library").out
    assert "\n  opencl_bc_lib " in workspace.pybuild("help", "rules").out


def test_a_broken_workspace_does_not_matter(workspace):
    workspace.write({"MODULE.bazel": "module("})
    assert "actual (label, required)" in workspace.pybuild("help", "alias").out


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_own_macro(workspace, no_toolchains, ending):
    workspace.write({"p/BUILD": "", "p/defs.bzl": OWN_RULES})
    path = workspace.root / "p/defs.bzl"
    path.write_text(path.read_text(), encoding="utf-8-sig", newline=ending)
    assert workspace.pybuild("help", ":defs.bzl%renamed", cwd="p").out.split("\n\n")[:4] == [
        "renamed: rule",
        'load("//p:defs.bzl", "renamed")',
        "Packs files, with options.",
        "Attributes:\n"
        "  srcs (label_list, required)\n      What to pack.\n"
        "  options\n      A dict, which goes on for two lines.\n"
        "  quick (default False)\n"
        "  level (int, default 21)\n      How hard to try.\n"
        '  mode (string)\n      One of `"zip"`, `"tar"`.',
    ]


def test_own_file(workspace):
    workspace.write({"p/BUILD": "", "p/defs.bzl": OWN_RULES})
    assert "  plain     Packs files.\n" in workspace.pybuild("help", "//p:defs.bzl").out
    assert "  size\n      Its bytes." in workspace.pybuild("help", "//p:defs.bzl%PackInfo").out
    assert "did you mean 'pack'?" in workspace.pybuild("help", "//p:defs.bzl%pakc", code=1).err


def test_an_unknown_topic(workspace):
    assert "did you mean 'jit_test'?" in workspace.pybuild("help", "jit_tset", code=2).err
    assert "//pkg:defs.bzl%name" in workspace.pybuild("help", "zzz", code=2).err


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("build //... --target=rocm -mcpu=gfx90a", "needs quotes"),
        ("-c opt build //...", "flags follow the command"),
        ("cache gc --max_size=lots", "see 'pybuild help cache gc'"),
        ("verison", "did you mean 'version'?"),
    ],
)
def test_a_slip_on_the_command_line(workspace, line, hint):
    said = workspace.pybuild(*line.split(), code=2).err
    assert said.startswith("ERROR: ") and hint in said
