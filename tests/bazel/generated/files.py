"""Workspaces about files: runfiles, globs, and the expansion of paths and variables."""

from bazel.generated.case import Code


def runfiles(case):
    case.command.append("--aspects=//:probes.bzl%files")
    made = {kind: [] for kind in ("any", "cc", "sh", "c_files", "scripts")}
    for number in range(10):
        package, name = case.pick("", "a"), f"t{number}"
        own = case.file(package, f"{name}.txt")
        data = case.some([own, *made["any"]], 2)
        kind = case.pick(*_KINDS) if number < 7 else case.pick("cc_binary", "sh_binary", "gathering_program")
        attributes, groups = _KINDS[kind](case, package, name, made)
        if kind not in ("genrule", "alias"):
            attributes["data"] = data
        label = case.rule(package, kind.partition(" ")[0], name, **attributes)
        for group in ("any", *groups):
            made[group].append(label)


def _cc(case, package, name, made):
    srcs = case.some(made["c_files"], 1) + [case.file(package, f"{name}.c")] * case.maybe(0.8)
    return {"srcs": srcs, "deps": case.some(made["cc"], 2), "linkstatic": case.pick(None, None, True, False)}


def _cc_library(case, package, name, made):
    attributes = _cc(case, package, name, made) | {"alwayslink": case.maybe(0.2)}
    if case.maybe(0.3):
        attributes["implementation_deps"] = attributes.pop("deps")
    return attributes, ["cc"]


def _sh(case, package, name, made):
    script = case.some(made["scripts"], 1) or [case.file(package, f"{name}.sh", "#!/bin/sh\n")]
    return {"srcs": script, "deps": case.some(made["sh"], 2)}


def _gatherer(case, package, name, made):
    attributes = {attribute: case.some(made["any"], 1) for attribute in ("srcs", "deps", "own")}
    fields = case.pick([], ["runfiles"], ["default_runfiles"], ["data_runfiles"], _BOTH)
    return attributes | {"collects": case.some(["default", "data"], 1), "fields": fields}


_BOTH = ["default_runfiles", "data_runfiles"]
_KINDS = {
    "cc_library": _cc_library,
    "cc_binary": lambda *given: (_cc(*given), []),
    "sh_library": lambda *given: (_sh(*given), ["sh"]),
    "sh_binary": lambda *given: (_sh(*given), []),
    "gatherer": lambda *given: (_gatherer(*given), []),
    "gathering_program": lambda *given: (_gatherer(*given) | {"runs": True}, []),
    "filegroup": lambda case, package, name, made: ({"srcs": case.some(made["any"], 2)}, []),
    "filegroup of C": lambda case, package, name, _: (
        {"srcs": [case.file(package, f"{name}.c")]},
        ["c_files"],
    ),
    "filegroup of a script": lambda case, package, name, _: (
        {"srcs": [case.file(package, f"{name}.sh")]},
        ["scripts"],
    ),
    "genrule": lambda case, package, name, made: (
        {
            "srcs": case.some(made["any"], 1),
            "outs": [f"{name}.gen"],
            "cmd": "true",
            "executable": case.maybe(),
        },
        [],
    ),
}
_PATHS = (
    "a.c", "b.c", "a.h", ".hidden.c", "a b.c", "A.c", "a.c.orig", "d/a.c", "d/.e/a.c", "d/d/b.c", "d/d/a.h",
    "d-e/a.c", "d.c/a.h", "sub/a.c", "sub/d/a.c", "d/sub/a.c", "[a].c", "a+b.c", "(a).c", ".d/a.c",
    "d/a_test.c",
)  # fmt: skip
_SEGMENTS = ("*", "*", "**", "**", "d", "d*", "sub", ".*", "*d*")
_NAMES = ("*", "**", "*.c", "*.c", "a.*", "a*", "*a*.c", "*_test.c", "a.c", ".*", "[a].c", "(a)*", "*+*", "d")


def globs(case):
    for path in case.some(_PATHS, len(_PATHS), 8):
        case.file("p", path)
    for package in case.some(["p/sub", "p/d/sub", "p/d/d"], 2):
        case.line(package, "")
    if case.maybe(0.15):
        case.files[".bazelignore"] += case.pick("p/d\n", "p/sub\n", "p/d/d\n")
    if case.maybe(0.15):
        case.files["REPO.bazel"] = f"ignore_directories([{case.pick('**/d', 'p/d*', '*/sub')!r}])\n"
    if case.maybe(0.15):
        case.command.append("--deleted_packages=p/sub,p/d/d")

    def patterns(least):
        count = case.chance.randint(least, 2)
        return ["/".join([*case.some(_SEGMENTS, 2), case.pick(*_NAMES)]) for _ in range(count)]

    if case.maybe(0.05):
        wrong = case.pick("?.c", "a**", "d//a.c", "./a.c", "../a.c", "d/", "/d", "")
        case.line("p", f"glob([{wrong!r}], allow_empty = True)")
    for number in range(6):
        arguments = f"include = {patterns(1)}, exclude = {patterns(0)}, allow_empty = {case.maybe(0.97)}"
        call = case.pick(*["glob({})"] * 3, "glob({}, exclude_directories = 0)", "subpackages({})")
        case.rule("p", "probe", f"t{number}", shows=["attributes"], texts=Code(call.format(arguments)))
    case.patterns = ["//p:all"]


def expansion(case):
    package = case.pick("", "a", "other", "other/c")
    one, two = (case.file(package, name) for name in (case.pick("one.txt", "d/one.txt"), "two.txt"))
    case.rule(package, "filegroup", "both", srcs=[two, one])
    case.rule(package, "genrule", "make", outs=["d/made.txt"], cmd="touch $@")
    case.rule(package, "alias", "nickname", actual=one)
    case.rule(package, "plain_program", "program")
    case.rule(package, "variables", "table", table={"V": "table", "T": "$(V)-$$", "TARGET_CPU": "own"})
    case.rule(package, "variables", "later", table={"V": "later"})
    data = [one, ":both", "d/made.txt", ":nickname", ":program"]

    def located():
        name = case.pick(*data)
        plural = "s" if case.maybe(0.97 if name == ":both" else 0.3) else ""
        return f"$({case.pick('location', 'execpath', 'rootpath', 'rlocationpath')}{plural} {name})"

    toolchains = case.some([":table", ":later"], 2)
    names = ["$(V)", "$(TARGET_CPU)", "$(COMPILATION_MODE)", "$(BINDIR)", "$(GENDIR)", "$$V", "$(D)"]
    names += ["$(T)"] * (":table" in toolchains)
    attributes = {
        "data": data,
        "located": [located() + " $(V) $$" for _ in range(3)],
        "toolchains": toolchains,
    }
    shows = ["locations", "expansions"]
    case.patterns = [
        case.rule(package, "probe", "asks", shows=shows, expanded=case.some(names), **attributes)
    ]
    outs = case.pick(["o"], ["d/o"], ["o", "d/p"], ["d/o", "d/p"])
    names += [
        "$(SRCS)",
        "$(OUTS)",
        "$(@D)",
        "$(RULEDIR)",
        *["$@"] * (len(outs) == 1),
        f"$(location {outs[0]})",
    ]
    words = " ".join([located(), *case.some(names, 4, 2)])
    command = f": {case.name}; touch $(OUTS); cat <<'END'\n<<{words}>>\nEND"
    srcs = case.some(data, 5, 5)
    case.patterns.append(
        case.rule(package, "genrule", "echo", srcs=srcs, outs=outs, cmd=command, toolchains=toolchains)
    )
    case.command = ["build", "--define=V=flag", "--define=D=$(V)"]
    for name, cpu in (("arm", "aarch64"), ("risc", "riscv64")):
        case.rule("p", "platform", name, constraint_values=[f"@platforms//cpu:{cpu}", "@platforms//os:linux"])
    case.flags(
        [
            "--platforms=//p:arm",
            "--platforms=//p:risc",
            "--cpu=ppc",
            "--compilation_mode=dbg",
            "--define=V=last",
        ],
        2,
    )


def environment(case):
    names = ("MARK_A", "MARK_B", "MARK_C")
    report = f": {case.name}; echo '<'\"<WHO " + " ".join(f"${{{name}-unset}}" for name in names) + ">\"'>'"

    def table(value):
        return dict.fromkeys(case.some(names, 2), value)

    for name in ("step", "tool"):
        command = report.replace("WHO", name).replace("$", "$$") + "; touch $@"
        tools = [":tool", ":tool_action"] if name == "step" else []
        tags = ["manual"] * (name == "tool")
        case.rule("", "genrule", name, outs=[f"{name}.out"], cmd=command, tools=tools, tags=tags)
        command = report.replace("WHO", f"{name}_action")
        case.rule(
            "",
            "shell",
            f"{name}_action",
            command=command,
            env=table("rule"),
            default_env=case.maybe(0.7),
            tags=tags,
        )
    others = "$TEST_SIZE $TEST_TIMEOUT $TEST_TARGET $TEST_WORKSPACE $TZ ${TESTBRIDGE_TEST_ONLY-} $# $*"
    more = f"echo '<'\"<{others}>\"'>'"
    script = case.file("a", "test.sh", f"#!/bin/sh\n{report.replace('WHO', 'test')}\n{more}\n")
    attributes = {"env": table(case.pick("attribute", "$(rootpath test.sh)", "$(COMPILATION_MODE)"))}
    attributes |= {"env_inherit": case.some(names, 1), "size": case.pick(None, "small", "large")}
    attributes |= {
        "timeout": case.pick(None, None, "short"),
        "args": case.some(["a b", "'c d'", "$(location test.sh)"]),
    }
    case.rule("a", "sh_test", "test", srcs=[script], **attributes)
    case.command = ["test", "--test_output=all"]
    flags = ("action_env", "host_action_env", "test_env")
    case.flags(
        [
            f"--{flag}={form}"
            for flag in flags
            for name in names
            for form in (name, f"{name}={flag}", f"={name}")
        ],
        6,
    )
    case.flags(["--test_arg=x y", "--test_filter=some", "--test_timeout=77", "--test_env=TZ=Asia/Tokyo"], 2)
