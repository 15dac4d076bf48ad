"""The manual's commands work, its links lead somewhere, and its tables are complete."""

import re
import shutil
from urllib.parse import unquote

import pytest
from harness import CHECKOUT, GPU_TOOLCHAINS, OUTPUTS, pin_without

from pybuild.cli.main import COMMANDS, pybuild
from pybuild.errors import ExitCode

EXAMPLES = sorted(path.parent.name for path in CHECKOUT.glob("examples/*/MODULE.bazel"))
PAGES = [CHECKOUT / "README.md", CHECKOUT / "CONTRIBUTING.md", *sorted(CHECKOUT.glob("docs/*.md"))]
PAGES += [CHECKOUT / "examples" / name / "README.md" for name in ("", *EXAMPLES)]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page):
    found = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [unquote(link) for link in found if "://" not in link]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_readmes_commands(reader, workspace):
    workspace.copy("ocml", "dnn", "jit", "targets")
    shutil.copy(CHECKOUT / "MODULE.bazel", workspace.root)
    for folder in workspace.root, workspace.root.parent / "demo":
        folder.mkdir(exist_ok=True)
        (folder / "pybuild-toolchain.json").write_text(pin_without(*GPU_TOOLCHAINS))
    # tests/install covers the real wrapper, and installing.
    shutil.copy(reader.program, workspace.root / "pybuildw")
    reader.follow(CHECKOUT / "README.md", skip=lambda line: "selftest" in line or " install " in line)
    assert {"./pybuildw build //ocml:lib", "./pybuildw test //dnn/...", "pybuild test //..."} <= {
        command.partition("#")[0].strip() for command in reader.commands
    }
    assert workspace.output("ocml/ocml.amdgcn.bc").read_bytes().startswith(b"BC\xc0\xde")


def test_the_readmes_build_file(workspace):
    build = re.search(r"```starlark\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)[1]
    workspace.share_cache().write({
        "BUILD": build,
        "math.h": "float half_of(float x);",
        "src/half.cl": '#include "math.h"\nfloat half_of(float x) { return x / 2; }',
        "src/other.cl": "float same(float x) { return x; }",
        "blur.cl": '#include "math.h"\n// CHECK: blur\nkernel void blur(global int *x) {\n'
                   '  x[get_global_id(0)] = half_of(*x);\n}',
    }).test()  # fmt: skip
    edited = workspace.write({"math.h": "float half_of(float value);"}).test("//...", "--disk_cache=")
    assert any("half" in path for path in edited.made) and not any("other" in path for path in edited.made)


def test_the_tutorial(reader):
    page = CHECKOUT / "docs/tutorial.md"
    reader.follow(page)
    assert len(reader.commands) == page.read_text().count("\n$ ")


def test_the_rules_of_the_guide(reader):
    reader.run("pybuild init")
    reader.follow(CHECKOUT / "docs/writing-rules.md")
    assert len(reader.commands) > 3


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example(reader, name):
    shutil.copytree(CHECKOUT / "examples" / name, reader.folder, ignore=OUTPUTS, dirs_exist_ok=True)
    reader.follow(reader.folder / "README.md")
    assert reader.commands
    reader.run("pybuild build //...")


def test_every_link_resolves():
    broken = []
    for page in PAGES:
        for link in links(page):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(CHECKOUT)}: {link}")
    assert broken == []


def test_the_indexes_are_complete():
    assert {f"docs/{page.name}" for page in CHECKOUT.glob("docs/*.md")} <= set(links(CHECKOUT / "README.md"))
    assert {f"{name}/README.md" for name in EXAMPLES} <= set(links(CHECKOUT / "examples/README.md"))


def test_the_command_line_page_has_every_command_and_exit_code():
    text = (CHECKOUT / "docs/command-line.md").read_text()
    assert [name for name in COMMANDS if not re.search(rf"^\| `{name}\b", text, re.MULTILINE)] == []
    assert [code for code in ExitCode if f"\n| {code.value} |" not in text] == []


def test_the_command_line_page_names_only_real_flags():
    context = pybuild.make_context("pybuild", ["help"])
    commands = [pybuild, *(pybuild.get_command(context, name) for name in COMMANDS)]
    real = {name for command in commands for p in command.params for name in (*p.opts, *p.secondary_opts)}
    section = prose(CHECKOUT / "docs/command-line.md").partition("\n## Flags")[2].partition("\n## ")[0]
    named = set(re.findall(r"`(--\w+)", section[section.index("\n|") :]))
    assert len(named) > 20
    assert named - real == set()
