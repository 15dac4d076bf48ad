"""One generated workspace with its command, and what can be seen of running that."""

import random
import re
import shutil
from pathlib import Path

PROBES = Path(__file__).with_name("probes.bzl").read_text()
_MODULE = """\
module(name = "generated")
bazel_dep(name = "platforms", version = "1.0.0")
bazel_dep(name = "rules_cc", version = "0.2.17")
bazel_dep(name = "rules_shell", version = "0.6.1")
bazel_dep(name = "other")
local_path_override(module_name = "other", path = "other")
"""
_OTHER_MODULE = 'module(name = "other")\nbazel_dep(name = "rules_cc", version = "0.2.17")\n'
_HOMES = {f"cc_{kind}": "@rules_cc//cc:defs.bzl" for kind in ("binary", "import", "library", "test")}
_HOMES |= {f"sh_{kind}": f"@rules_shell//shell:sh_{kind}.bzl" for kind in ("binary", "library", "test")}
_HOMES |= dict.fromkeys(re.findall(r"^([a-z]\w+) = \w*rule\(", PROBES, re.MULTILINE), "@@//:probes.bzl")
# The shell's variables, for --action_env and --test_env to pass on.
ENVIRONMENT = {"MARK_A": "shell", "MARK_B": "shell"}
FAILED = "(it fails)"


class Code(str):
    """Starlark, which is written as it is."""

    def __repr__(self):
        return str(self)


class Case:
    """A package is named by its folder. That of the module `other` starts with `other`."""

    def __init__(self, name):
        self.name = name
        self.chance = random.Random(name)
        self.command = ["build", "--nobuild"]
        self.patterns = ["//..."]
        self.homes = dict(_HOMES)
        self._rules = {"": []}
        # With the case's name in it, no earlier case's analysis or action can stand for this one's.
        self.files = {
            "MODULE.bazel": _MODULE,
            "other/MODULE.bazel": _OTHER_MODULE,
            ".bazelignore": "other\n",
            "probes.bzl": f'{PROBES}\nCASE = "{name}"\n',
        }

    def pick(self, *choices):
        return self.chance.choice(choices)

    def some(self, choices, most=3, least=0):
        choices = list(choices)
        return self.chance.sample(choices, min(self.chance.randint(least, most), len(choices)))

    def maybe(self, likelihood=0.5):
        return self.chance.random() < likelihood

    def flags(self, choices, most=3):
        self.command += self.some(choices, most)

    def rule(self, package, kind, name, **attributes):
        """Returns its label. An attribute of None is left out."""
        given = {"name": name, **attributes}
        if "visibility" not in given:
            given["visibility"] = ["//visibility:public"]
        arguments = ", ".join(f"{key} = {value!r}" for key, value in given.items() if value is not None)
        self.line(package, f"{kind}({arguments})")
        return label(package, name)

    def line(self, package, text):
        self._rules.setdefault(package, []).append(text)

    def file(self, package, name, text=""):
        self.files[f"{package}/{name}".removeprefix("/")] = text
        return name

    def all_files(self):
        files = dict(self.files)
        for package, lines in self._rules.items():
            kinds = dict.fromkeys(line.partition("(")[0] for line in lines)
            loads = [f'load("{self.homes[kind]}", "{kind}")' for kind in kinds if kind in self.homes]
            files[f"{package}/BUILD".removeprefix("/")] = "\n".join([*loads, *lines, ""])
        return files

    def arguments(self):
        return [*self.command, "--", *self.patterns]

    def write(self, root):
        """In the place of the last case, so that a server can stay."""
        for path in root.iterdir():
            if not path.is_symlink():
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        for name, text in self.all_files().items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
            if text.startswith("#!"):
                (root / name).chmod(0o755)

    def seen(self, code, out, err):
        """What a run showed, apart from the names that each tool gives to its folders and repositories."""
        if code:
            return [f"{FAILED} with {code}"]
        if self.command[0].endswith("query"):
            return sorted(out.splitlines())
        text = re.sub(r"(bazel|pybuild)-out/[^/]+/bin", "BIN", f"{out}\n{err}").replace("other+", "other")
        tests = re.findall(r"^(//\S+) +(?:\(cached\) )?(PASSED|SKIPPED)", text, re.MULTILINE)
        return sorted({*re.findall("<<(.*)>>", text), *map(" ".join, tests)})


def label(package, name):
    top, _, rest = package.partition("/")
    return f"@other//{rest}:{name}" if top == "other" else f"//{package}:{name}"
