"""Workspaces of C and C++: which header and which symbol win, and the order of flags."""

from bazel.generated.case import label

_PACKAGES = ("", "a", "b", "other", "other/c")
_INCLUDES = ('"config.h"', "<config.h>", '"sub/config.h"', "<sub/config.h>")


def _reachable(package, labels):
    """The module `other` does not know the root."""
    return [each for each in labels if each.startswith("@") or not package.startswith("other")]


def _says(*words):
    """A line that makes any compiler print these."""
    return f'#pragma message("<" "<" {" ".join(words)} ">" ">")\n'


def _header(case, package, name, path):
    text = f'#undef WHO\n#define WHO "{name}"\n'
    if case.maybe(0.8):
        return case.file(package, path, text)
    source = case.file(package, f"{name}.in", text)
    case.rule(package, "genrule", f"make_{name}", srcs=[source], outs=[path], cmd="cp $< $@")
    return path


def _offer(case, package, name):
    """The attributes with which a target offers a config.h, in one of many ways."""
    folder = f"{name}_include"
    header = _header(case, package, name, f"{folder}/{case.pick('', '', 'sub/')}config.h")
    in_repository = "/".join(["", *package.removeprefix("other").split(), folder]).replace("//", "/")
    way = case.pick(
        {"includes": [folder]},
        {"includes": [f"{folder}/sub", folder]},
        {"strip_include_prefix": folder},
        {"strip_include_prefix": in_repository},
        {"strip_include_prefix": folder, "include_prefix": "sub"},
        {"strip_include_prefix": folder, "includes": [folder]},
    )
    return {case.pick("hdrs", "hdrs", "hdrs", "textual_hdrs"): [header], **way}


def _asker(case, package, name):
    lines = [f"// {case.name}\n"]
    for number, include in enumerate(_INCLUDES):
        lines += [f"#if __has_include({include})\n#include {include}\n"]
        lines += [_says(f'"{name} takes {number} from "', "WHO"), "#endif\n"]
    return case.file(package, f"{name}.c", "".join(lines) + f"int {name};\n")


def headers(case):
    case.command = ["build", "--output_groups=compilation_outputs"]
    libraries = []
    for name in ("one", "two", "three", "four"):
        package = case.pick(*_PACKAGES)
        deps = case.some(_reachable(package, libraries), 2)
        attributes = _offer(case, package, name) | {case.pick("deps", "deps", "implementation_deps"): deps}
        kind = (
            "cc_import" if set(attributes) == {"hdrs", "includes", "deps"} and case.maybe() else "cc_library"
        )
        libraries.append(case.rule(package, kind, name, **attributes))
    for name in ("first", "second"):
        package, deps = case.pick("", "a"), case.some(libraries, 4, 1)
        attributes = _offer(case, package, name) if case.maybe() else {}
        srcs = [_asker(case, package, name)]
        if case.maybe(0.4):
            srcs.append(case.file(package, f"{name}_flag/config.h", '#undef WHO\n#define WHO "a flag"\n'))
            flag = case.pick("-I", "-isystem", "-iquote") + f"{package}/{name}_flag".removeprefix("/")
            case.command.append(f"--copt={flag}") if case.maybe() else attributes.update(copts=[flag])
        private = case.chance.randint(0, 1)
        attributes |= {"implementation_deps": deps[:private], "deps": deps[private:]}
        attributes["features"] = case.pick(None, None, None, ["system_include_paths"])
        case.rule(package, "cc_library", name, srcs=srcs, **attributes)
    case.flags(
        ["--features=external_include_paths", "--features=system_include_paths", "--compilation_mode=opt"], 1
    )


def compile_flags(case):
    case.command.append("--aspects=//:probes.bzl%flags")
    libraries = []
    for name in ("one", "two", "three", "main"):
        package = case.pick(*_PACKAGES[:4]) if name != "main" else "a"
        srcs = [case.file(package, f"{name}_{kind}.{kind}") for kind in case.some(["c", "cc", "S"], 2, 1)]
        attributes = {"deps": case.some(_reachable(package, libraries))}
        for attribute in case.some(["defines", "local_defines"], 2):
            attributes[attribute] = case.some([f"MARK_{name}_{attribute}", "MARK=1", r"MARK=\"$(V)\""], 2, 1)
        for attribute in case.some(["copts", "conlyopts", "cxxopts"]):
            texts = [
                f"-DMARK_{attribute}",
                "-UMARK -DMARK=$(V)",
                "'-DMARK=a b'",
                "-DMARK=$(COMPILATION_MODE)",
            ]
            attributes[attribute] = case.some(texts, 2, 1)
        if name != "main":
            rest = [each for each in _reachable(package, libraries) if each not in attributes["deps"]]
            attributes["implementation_deps"] = case.some(rest, 1)
        attributes["features"] = ["no_copts_tokenization"] if case.maybe(0.1) else None
        kind = "cc_binary" if name == "main" else "cc_library"
        libraries.append(case.rule(package, kind, name, srcs=srcs, **attributes))
    case.rule("", "genrule", "user", outs=["out"], tools=[label("a", "main")], cmd="touch $@")
    case.command.append("--define=V=defined")
    flags = ["copt", "cxxopt", "conlyopt", "host_copt", "host_cxxopt", "host_conlyopt"]
    case.flags([f"--{flag}=-DMARK_{flag}_{number}" for flag in flags for number in (1, 2)], 8)
    filters = ["_cc", "//a:.*", r".*\.c$,-one", "-main", "+two,+three"]
    flags = ["per_file_copt", "host_per_file_copt"]
    case.flags(
        [f"--{flag}={each}@-DMARK_{flag}_{i},-UMARK" for i, each in enumerate(filters) for flag in flags]
    )
    if case.maybe(0.1):
        case.flags([f"--repo_env=BAZEL_{name}=-DMARK_1:-DMARK_2" for name in ("CXXOPTS", "CONLYOPTS")], 2)


def linking(case):
    """Each library defines `shared`, and a constructor that tells whether it was linked."""
    runs = case.maybe(0.4)
    case.command = (
        ["test", "--test_output=all"] if runs else [*case.command, "--aspects=//:probes.bzl%libraries"]
    )
    libraries = []
    for name in ("one", "two", "three", "four")[runs:]:
        package = case.pick(*_PACKAGES[:4])
        text = (
            f'#include <stdio.h>\n__attribute__((weak)) const char *shared(void) {{ return "{name}"; }}\n'
            f'__attribute__((constructor)) static void start(void) {{ puts("<" "<{name} is in>" ">"); }}\n'
        )
        deps = case.some(_reachable(package, libraries))
        private = case.chance.randint(0, 1)
        attributes = {"implementation_deps": deps[:private], "deps": deps[private:]}
        attributes |= {"alwayslink": case.maybe(0.3), "linkstatic": case.maybe(0.3)}
        attributes["linkopts"] = case.some([f"-LMARK_{name}", "-LMARK -LMARK_$(COMPILATION_MODE)"], 2)
        srcs = [case.file(package, f"{name}.c", text)] if runs or case.maybe(0.8) else []
        libraries.append(case.rule(package, "cc_library", name, srcs=srcs, **attributes))
    main = f"// {case.name}\n#include <stdio.h>\nconst char *shared(void);\n"
    main += 'int main(void) { printf("<" "<main calls %s>" ">\\n", shared()); }\n'
    attributes = {"deps": case.some(libraries, 4, 1), "linkopts": case.some(["-LMARK_main"], 1)}
    # Whether a shared library that nothing calls is loaded is up to the system's compiler.
    attributes["linkstatic"] = runs or case.pick(None, True, False)
    case.rule(
        "", "cc_test" if runs else "cc_binary", "main", srcs=[case.file("", "main.c", main)], **attributes
    )
    case.flags(["--linkopt=-LMARK_1", "--linkopt=-LMARK_2", "--host_linkopt=-LMARK_3", "--dynamic_mode=off"])
    if not runs and case.maybe(0.1):
        case.flags([f"--repo_env=BAZEL_{name}=-LMARK_{name}:-lm" for name in ("LINKOPTS", "LINKLIBS")], 2)
