"""Workspaces about configurations: features, `select`, transitions, platforms and toolchains."""

from bazel.generated.case import Code

_FEATURES = ("x", "y", "z", "-x", "-y", "-z")
_SETTINGS = ["//s:text", "//s:switch", "//s:number", "//s:list", "//s:repeated"]
_SETTING_FLAGS = [
    "--//s:text=a", "--//s:text=b", "--//s:switch", "--no//s:switch", "--//s:switch=false", "--//s:number=2",
    "--//s:list=a,b", "--//s:list=b", "--//s:list=", "--//s:repeated=a", "--//s:repeated=b,c",
]  # fmt: skip
_NATIVE_FLAGS = [
    "--compilation_mode=opt", "--compilation_mode=dbg", "--define=A=1", "--define=A=2", "--define=B=1",
    "--copt=-DMARK_1", "--copt=-DMARK_2", "--linkopt=-LMARK", "--features=x", "--stamp", "--cpu=arm",
    "--platforms=//s:board", "--platforms=//s:child", "--strip=never", "--action_env=MARK_A=1",
]  # fmt: skip
_CONSTRAINTS = ["//s:red", "//s:blue", "@platforms//os:linux", "@platforms//cpu:aarch64"]


def _settings(case, flags=None):
    """The package //s."""
    defaults = {
        "string": case.pick("a", ""),
        "bool": case.maybe(),
        "int": 1,
        "list": ["a"],
        "repeated": ["b"],
    }
    for label, (kind, default) in zip(_SETTINGS, defaults.items(), strict=True):
        case.rule("s", f"{kind}_flag", label.removeprefix("//s:"), build_setting_default=default)
    case.rule("s", "constraint_setting", "colour", default_constraint_value=case.pick(None, None, ":blue"))
    for name in ("red", "blue"):
        case.rule("s", "constraint_value", name, constraint_setting=":colour")
    board = ["//s:red", "@platforms//os:linux", *case.some(["@platforms//cpu:aarch64"], 1)]
    case.rule("s", "platform", "board", constraint_values=board, flags=flags and case.some(flags, 2))
    child = {"constraint_values": case.some([":blue"], 1), "flags": flags and case.some(flags, 2)}
    case.rule("s", "platform", "child", parents=[":board"], **child)
    case.rule("s", "platform", "desk", parents=["@platforms//host"], constraint_values=[":red"])


def features(case):
    if case.maybe(0.4):
        case.files["REPO.bazel"] = f"repo(features = {case.some(_FEATURES)})\n"
    for package in ("a", "b"):
        if case.maybe(0.7):
            case.line(package, f"package(features = {case.some(_FEATURES)})")
        for name in ("one", "two", "three"):
            own = case.pick(None, case.some(_FEATURES), case.some(_FEATURES))
            tools = ["//a:one"] * (package == "b")
            case.rule(package, "probe", name, shows=["features"], features=own, tools=tools)
    case.flags([f"--{flag}={name}" for flag in ("features", "host_features") for name in _FEATURES], 4)


def _condition(case, name):
    values = {"compilation_mode": "opt", "define": "A=1", "copt": "-DMARK_1", "cpu": "arm", "stamp": "1"}
    values |= {"features": "x", "strip": "never", "linkopt": "-LMARK"}
    flags = {"//s:text": "a", "//s:switch": case.pick("true", "0"), "//s:number": "2", "//s:list": "b"}
    parts = [("values", item) for item in values.items()] + [("flag_values", item) for item in flags.items()]
    parts += [
        ("define_values", ("A", "1")),
        ("define_values", ("B", "1")),
        ("flag_values", ("//s:repeated", "a")),
    ]
    parts += [("constraint_values", each) for each in _CONSTRAINTS[1:]]
    attributes = {}
    for attribute, part in case.some(parts, 2, 1):
        attributes.setdefault(attribute, []).append(part)
    attributes = {
        key: value if key == "constraint_values" else dict(value) for key, value in attributes.items()
    }
    return case.rule("c", "config_setting", name, **attributes)


def selects(case):
    _settings(case)
    conditions = [_condition(case, f"c{number}") for number in range(5)]
    conditions += [case.rule("c", "alias", "nickname", actual=conditions[0]), *_CONSTRAINTS[:2]]

    def select(*values):
        branches = {condition: case.pick(*values) for condition in case.some(conditions, 2, 1)}
        return (
            f"select({branches | ({'//conditions:default': case.pick(*values)} if case.maybe(0.98) else {})})"
        )

    for number in range(3):
        attributes = {
            "text": case.pick(select("a", "b", None), select("a", "b") + ' + "c"'),
            "texts": " + ".join(case.some([select(["a"], ["b"], []), select(["c"], []), '["d"]'], 3, 1)),
            "table": select({"a": "1"}, {"b": "2"}) + case.pick("", ' | {"a": "3"}'),
            "number": select(1, 2, None),
        }
        chosen = {name: Code(attributes[name]) for name in case.some(attributes, 2, 1)}
        chosen["target_compatible_with"] = case.some(conditions[-2:], 1) if case.maybe(0.2) else None
        case.rule("", "probe", f"t{number}", shows=["attributes", "settings"], settings=_SETTINGS, **chosen)
    case.flags(_SETTING_FLAGS + _NATIVE_FLAGS, 9)


_CHANGES = {
    "//s:text": ('"b"', 'settings[key] + "+"', "attr.text"),
    "//s:switch": ("True", "not settings[key]"),
    "//s:number": ("settings[key] + 1", "1"),
    "//s:list": ('settings[key] + ["t"]', "[]"),
    "//command_line_option:compilation_mode": ('"opt"', '"dbg"'),
    "//command_line_option:copt": ('settings[key] + ["-DMARK_T"]', "[]"),
    "//command_line_option:host_copt": ('["-DMARK_HOST_T"]',),
    "//command_line_option:linkopt": ('["-LMARK_T"] + settings[key]',),
    "//command_line_option:features": ('settings[key] + ["y"]', '["-x"]'),
    "//command_line_option:cpu": ('"ppc"',),
    "//command_line_option:platforms": ('"//s:child"', '["//s:board"]', "[]"),
}
_SHOWN = ["settings", "flags", "features", "variables", "environment", "platform"]


def _transition(case, splits):
    keys = case.some(_CHANGES, 2, 1)

    def branch():
        return (
            "{"
            + ", ".join(
                f"{key!r}: {case.pick(*_CHANGES[key])}".replace("[key]", f"[{key!r}]") for key in keys
            )
            + "}"
        )

    forms = ["{}", "{}", "{}"] + ["[{}, {}]", '{{"p": {}, "q": {}}}'] * splits
    result = case.pick(*forms).format(branch(), branch())
    return f"transition(implementation = lambda settings, attr: {result}, inputs = {keys}, outputs = {keys})"


def transitions(case):
    _settings(case)
    case.files["moving.bzl"] = (
        'load(":probes.bzl", "probe_rule")\n'
        f"moves_itself = probe_rule(cfg = {_transition(case, False)})\n"
        f'moves_others = probe_rule({{"moved": attr.label_list(cfg = {_transition(case, True)})}})\n'
    )
    case.homes |= dict.fromkeys(("moves_itself", "moves_others"), "//:moving.bzl")
    last = []
    for number in range(4):
        kind = case.pick("moves_itself", "moves_others", "probe") if last else "probe"
        edge = "moved" if kind == "moves_others" else case.pick("deps", "deps", "tools")
        last = [case.rule("", kind, f"t{number}", shows=_SHOWN, settings=_SETTINGS, **{edge: last})]
    case.patterns = last
    host_flags = [
        "--host_copt=-DMARK_H",
        "--host_linkopt=-LMARK_H",
        "--host_features=z",
        "--host_platform=//s:desk",
    ]
    case.flags([*_SETTING_FLAGS, *_NATIVE_FLAGS, *host_flags, "--host_compilation_mode=dbg"], 5)


def platforms(case):
    """Flags that a platform sets, by its `flags` or by platform_mappings."""
    flags = [
        "--//s:text=p",
        "--//s:switch",
        "--compilation_mode=dbg",
        "--copt=-DMARK_P",
        "--define=A=p",
        "--cpu=p",
    ]
    _settings(case, flags if case.maybe(0.6) else None)
    if case.maybe(0.6):
        lines = ["# A comment", "platforms:"]
        for platform in case.some(["//s:board", "//s:child", "//s:desk"], 2, 1):
            lines += [f"  {platform}", *(f"    {flag}" for flag in case.some(flags, 2, 1))]
        lines += ["", "flags:"]
        for condition in case.some([["--cpu=arm"], ["--cpu=arm", "--compilation_mode=opt"], ["--cpu=ppc"]]):
            lines += [*(f"  {flag}" for flag in condition), f"    {case.pick('//s:board', '//s:child')}"]
        name = case.pick("platform_mappings", "platform_mappings", "s/mappings")
        case.files[name] = "\n".join([*lines, ""])
        case.command += [f"--platform_mappings={name}"] * ("/" in name)
    option, value = case.pick(("cpu", "ppc"), ("platforms", "//s:child"), ("compilation_mode", "opt"))
    key = f"//command_line_option:{option}"
    arguments = f"implementation = lambda *_: { {key: value} }, inputs = [], outputs = {[key]}"
    case.files["moving.bzl"] = (
        f'load(":probes.bzl", "probe_rule")\nmoves = probe_rule(cfg = transition({arguments}))\n'
    )
    case.homes["moves"] = "//:moving.bzl"
    case.rule("", "probe", "tool", shows=_SHOWN, settings=_SETTINGS)
    case.rule("", "moves", "moved", shows=_SHOWN, settings=_SETTINGS)
    case.patterns = [
        case.rule("", "probe", "top", shows=_SHOWN, settings=_SETTINGS, deps=[":moved"], tools=[":tool"])
    ]
    case.flags(["--platforms=//s:board", "--platforms=//s:child", "--cpu=arm"], 2)
    case.flags(
        [
            "--copt=-DMARK_1",
            "--//s:text=b",
            "--define=A=1",
            "--compilation_mode=opt",
            "--host_platform=//s:desk",
        ]
    )


def toolchains(case):
    _settings(case)
    case.rule("", "toolchain_type", "type")
    case.rule("c", "config_setting", "opt", values={"compilation_mode": "opt"})
    names = {"t": [], "t/u": [], "t/u/v": [], "t/w": [], "t_x": [], "other": []}
    for package, made in names.items():
        for name in case.some(["b", "a", "c10", "c9", "B"], 3, 1):
            case.rule(package, "tool", f"{name}_tool")
            attributes = {
                "target_compatible_with": [
                    f"@@{each}".replace("@@@", "@") for each in case.some(_CONSTRAINTS[:2], 1)
                ],
                "exec_compatible_with": ["@@//s:red"] * case.maybe(0.2),
                "target_settings": ["@@//c:opt"] * case.maybe(0.2),
                "tags": ["manual"] * case.maybe(0.1),
            }
            made.append(
                case.rule(
                    package,
                    "toolchain",
                    name,
                    toolchain=f":{name}_tool",
                    toolchain_type="@@//:type",
                    **attributes,
                )
            )
    patterns = [
        "//t/...",
        "//t:all",
        "//t/u/...",
        "//t/w:all",
        "//t_x:all",
        "@other//:all",
        *names["t/u"],
        *names["t_x"],
    ]
    for _ in range(case.chance.randint(0, 2)):
        case.files["MODULE.bazel"] += (
            f"register_toolchains({', '.join(map(repr, case.some(patterns, 2, 1)))})\n"
        )
    if case.maybe():
        case.files["other/MODULE.bazel"] += 'register_toolchains("//:all")\n'
    case.rule("", "tool_user", "tool")
    case.patterns = [case.rule("", "tool_user", "user", tools=[":tool"])]
    # Bazel crashes if two of these overlap.
    apart = [
        case.pick("//t/...", "//t:all", "//t/u/..."),
        case.pick(*names["t_x"], "//t_x:all"),
        "@other//:all",
    ]
    case.command += [
        f"--extra_toolchains={','.join(case.some(apart, 2, 1))}" for _ in range(case.pick(0, 0, 1, 2))
    ]
    case.flags(
        [
            "--platforms=//s:board",
            "--platforms=//s:child",
            "--compilation_mode=opt",
            "--host_platform=//s:desk",
        ]
    )
