"""Workspaces about which targets are meant: patterns, filters, suites, visibility and queries."""

from bazel.generated.case import Code

_PACKAGES = ("", "a", "a/b", "c")
_TAGS = ("fast", "gpu", "manual", "small")
_PATTERNS = ("//...", "//a/...", "//a:all", "//a/b:*", "//:all", "//c/...:all", "a/...", "//c:all-targets")


def _filter(case, words):
    return ",".join(case.pick("", "-") + word for word in case.some(words, 2, 1))


def tests(case):
    members, everything = [], []
    for number, package in enumerate([*_PACKAGES, *case.some(_PACKAGES * 2, 5, 3)]):
        attributes = {"tags": case.some(_TAGS, 2), "size": case.pick(None, "small", "large")}
        attributes["timeout"] = case.pick(None, None, "short", "long")
        attributes["target_compatible_with"] = ["@platforms//os:windows"] if case.maybe(0.08) else None
        members.append(case.rule(package, case.pick("plain_test", "other_test"), f"t{number}", **attributes))
    for number in range(3):
        tags = [case.pick("", "", "-", "+") + tag for tag in case.some(_TAGS, 2)]
        chosen = case.pick(None, case.some(members, 4), case.some(members, 4))
        members.append(
            case.rule(case.pick(*_PACKAGES), "test_suite", f"suite{number}", tests=chosen, tags=tags)
        )
        everything.append(
            case.rule(case.pick(*_PACKAGES), "plain_program", f"p{number}", tags=case.some(_TAGS, 1))
        )
    everything += [*members, *members[-3:], *_PATTERNS]
    case.patterns = case.some(everything, 3, 1) + [
        f"-{each}" for each in case.some([*everything[: -len(_PATTERNS)], "//a/b/..."], 1)
    ]
    case.patterns += case.some(everything, 1)
    case.command = [case.pick("test", "test", "build")]
    filters = {"test_tag_filters": _TAGS, "build_tag_filters": _TAGS, "test_lang_filters": ("plain", "other")}
    filters |= {
        "test_size_filters": ("small", "medium", "large"),
        "test_timeout_filters": ("short", "moderate", "long"),
    }
    case.flags(
        [*(f"--{flag}={_filter(case, words)}" for flag, words in filters.items()), "--build_tests_only"], 2
    )


def visibility(case):
    """Each case is one dependency that is allowed or not."""
    case.command.append("--keep_going")
    places = ["//a", "//a/...", "-//a/b", "//c", "//...", "public", "private", "-//a/...", "//"]
    case.rule("c", "package_group", "inner", packages=case.some(places), visibility=None)
    case.rule(
        "c",
        "package_group",
        "outer",
        packages=case.some(places),
        includes=case.some([":inner"], 1),
        visibility=None,
    )
    choices = ["//a:__pkg__", "//a:__subpackages__", "//c:outer", "//:__subpackages__", "//:__pkg__"]

    def who():
        return case.pick(
            None, ["//visibility:public"], ["//visibility:private"], case.some(choices), case.some(choices)
        )

    case.line("d", f"package(default_visibility = {who() or []}, default_testonly = {case.maybe(0.1)})")
    case.rule(
        "d", "genrule", "rule", srcs=[case.file("d", "used")], outs=["made"], cmd="true", visibility=who()
    )
    case.line("d", f"exports_files([{case.file('d', 'exported')!r}], visibility = {who()})")
    case.rule("d", "alias", "nickname", actual=case.pick(":rule", ":used"), visibility=who())
    case.rule("d", "config_setting", "condition", values={"stamp": "1"}, visibility=who())
    wanted = f"//d:{case.pick('rule', 'used', 'made', 'exported', 'nickname', 'condition')}"
    data = (
        Code(f'select({{{wanted!r}: [], "//conditions:default": []}})') if "condition" in wanted else [wanted]
    )
    attributes = {"data": data, "testonly": case.maybe(0.2), "shows": ["settings"]}
    case.patterns = [case.rule(case.pick(*_PACKAGES), "probe", "user", **attributes)]


def queries(case):
    case.rule("c", "config_setting", "opt", values={"compilation_mode": "opt"})
    labels, tests = [], []
    for number, package in enumerate([*_PACKAGES, *case.some(_PACKAGES * 2, 6, 4)]):
        name, inputs = f"t{number}", case.some(labels, 2)
        if case.maybe(0.3):
            inputs = Code(f'select({{"//c:opt": {inputs}, "//conditions:default": {case.some(labels, 1)}}})')
        source = case.file(package, f"{name}.txt")
        kind, attributes = case.pick(
            ("filegroup", {"srcs": inputs, "data": [source]}),
            ("genrule", {"srcs": [source], "tools": inputs, "outs": [f"{name}.out"], "cmd": "touch $@"}),
            (
                "probe",
                {
                    "data": inputs,
                    "texts": case.some("abc"),
                    "number": case.pick(None, 1),
                    "table": {"k": "v"},
                },
            ),
            ("alias", {"actual": case.pick(source, *labels)}),
            ("plain_test", {"size": case.pick(None, "small"), "flaky": case.pick(None, True)}),
            ("test_suite", {"tests": case.some(tests, 2)}),
        )
        who = case.pick(["//visibility:public"], ["//a:__subpackages__"], None)
        made = case.rule(package, kind, name, tags=case.some(_TAGS, 1), visibility=who, **attributes)
        labels += [made, f"{made}.out"] if kind == "genrule" else [made]
        tests += [made] * ("test" in kind)

    def expression(depth):
        if not depth:
            return case.pick(*_PATTERNS, *labels[-4:], "//...", "//...:*")
        return case.pick(*_QUERIES).format(*(expression(case.chance.randrange(depth)) for _ in range(2)))

    case.command = [
        "query",
        "--noimplicit_deps",
        f"--output={case.pick('label', 'label_kind', 'label_kind', 'package')}",
    ]
    case.patterns = [expression(3)]


_QUERIES = (
    "deps({})", "deps({}, 1)", "rdeps({}, {})", "rdeps(//..., {}, 1)", "allpaths({}, {})", "({} + {})",
    "({} - {})", "({} ^ {})", "kind(file, {})", "kind('gen.*rule', {})", "kind('_test rule$', {})",
    "filter('t[0-4]$', {})", "attr(tags, manual, {})", "attr(tags, '\\[\\]', {})", "attr(number, 7, {})",
    "attr(size, medium, {})", "attr(flaky, 1, {})", "attr(table, 'k=v', {})", "attr(srcs, ':t[12]', {})",
    "attr(testonly, 1, {})", "attr(timeout, moderate, {})", "attr(visibility, public, {})",
    "labels(srcs, {})", "labels(data, {})", "labels(outs, {})", "labels(actual, {})", "tests({})",
    "siblings({})", "same_pkg_direct_rdeps({})", "visible(//a:all, {})", "let v = {} in ($v - deps({}))",
)  # fmt: skip
