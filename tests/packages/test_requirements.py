"""What requirements files come to, without running pip."""

import threading

import pytest

from pybuild.engine.files import Files, Watcher, status_of
from pybuild.engine.memo import Engine
from pybuild.errors import UserError
from pybuild.repositories.pypi.local_files import candidates
from pybuild.repositories.pypi.requirements import read_requirements
from pybuild.repositories.pypi.statements import Reader

A, B, C = (f"--hash=sha256:{digit * 64}" for digit in "abc")
WHEEL = "ml_dtypes-0.5.1-py3-none-any.whl"


def new_files():
    return Files(Engine(threading.Event()), Watcher(), ())


@pytest.fixture
def read(tmp_path):
    def read(text, others=(), arguments=(), **variables):
        for name, content in {"r.txt": text, **dict(others)}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        reader = Reader(new_files(), variables.get)
        return read_requirements(reader, str(tmp_path / "r.txt"), "3.12.1", arguments)

    return read


def lines(requirements):
    return [requirements.packages[name].line for name in requirements.required]


@pytest.mark.parametrize(
    "option",
    ["-r a/b.txt", "-ra/b.txt", "--requirement=a/b.txt", "--requirem\t'a/b.txt'", "-r \\\n  ${D}/b.txt"],
)
def test_an_included_file_is_relative_to_the_one_that_names_it(read, option):
    others = {"a/b.txt": "-r c.txt -r ../d.txt\nb==1", "a/c.txt": "-r ../d.txt\nc==1", "d.txt": "d==1"}
    assert lines(read(option, others, D="a")) == ["d==1", "c==1", "b==1"]


@pytest.mark.parametrize(
    ("text", "constraints", "expected"),
    [
        ("numpy", "NumPy==2.1\nidle==1\nopen<3", ["NumPy==2.1"]),
        ("numpy>=2\nnumpy==2.1", "numpy<3", ["numpy==2.1"]),
        ("numpy==2.1", "numpy==1; python_version < '3'\nnumpy==2.1.0", ["numpy==2.1.0"]),
        ("torch==2.1", "torch==2.1+cpu", ["torch==2.1+cpu"]),
        ("six>=1", "six==2rc1", ["six==2rc1"]),
        ("six===odd", "", ["six===odd"]),
        ("six", f"six==1 {A} {B}", [f"six==1 {A} {B}"]),
        (f"six==1 {A} {B}\nsix==1", f"six {B} {C}", [f"six==1 {B}"]),
        (f"six==1\\\n{A}\t--hash {B[7:].upper()}", "", [f"six==1 {A} {B}"]),
        ("ml-dtypes>=0.5", f"ml-dtypes @ https://x.test/{WHEEL}", [f"ml-dtypes @ https://x.test/{WHEEL}"]),
        (f"https://x.test/{WHEEL}#sha256=ab", "", [f"ml-dtypes @ https://x.test/{WHEEL}#sha256=ab"]),
        ("./windows ; sys_platform == 'win32'", "", []),
        (f'./w/{WHEEL};python_version<"3"', "", []),
        ("six==1 -C 'a=b c'", "", ["six==1 --config-settings 'a=b c'"]),
    ],
)
def test_all_the_lines_of_a_package_come_to_one(read, text, constraints, expected):
    assert lines(read(f"--constraint c.txt\n{text}", {"c.txt": constraints})) == expected


@pytest.mark.parametrize(
    "form",
    ["./w/{}", "w/{}[fast]", './w/{};python_version>"3"', "ml-dtypes @ file:w/{}", "ml-dtypes @ ./w/{}"],
)
def test_a_wheels_path_starts_at_the_first_file_and_the_wheel_is_watched(read, tmp_path, form):
    found, wheel = (
        read("-r a/b.txt", {"a/b.txt": form.format(WHEEL), f"w/{WHEEL}": ""}),
        tmp_path / "w" / WHEEL,
    )
    assert found.packages["ml_dtypes"].url == wheel.as_uri()
    watched = candidates(found.packages["ml_dtypes"], found, new_files(), {}.get)
    assert watched == [(str(wheel), status_of(str(wheel)))]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "utf-8-sig", "cp1252"])
def test_encodings(read, encoding):
    start = {"utf-16-be": "\ufeff", "cp1252": "#\n# -*- coding: cp1252 -*-\n"}.get(encoding, "")
    found = read(f"{start}-f café\r\nsix==1\r\n".encode(encoding))
    assert lines(found) == ["six==1"] and found.options == (("--find-links", "café"),)


def test_options_reach_pip_one_at_a_time(read, tmp_path):
    text = "--extra-index-url https://${HOST}/b -i${UNSET}/a --pre\n-r a/b.txt\nsix==${V} -f x"
    found = read(text, {"a/b.txt": "-fhere --find-links=above", "a/here/x": ""}, HOST="x.test", V="1")
    assert list(map(str, found.options)) == [
        "--index-url '${UNSET}/a'",
        "--extra-index-url https://x.test/b",
        f"--find-links {(tmp_path / 'a/here').as_uri()}",
        "--find-links above",
    ]
    assert lines(found) == ["six==1"]
    assert "r.txt:3: --find-links has no effect after a requirement" in found.warnings[0]


@pytest.mark.parametrize(
    ("arguments", "text", "expected"),
    [
        ([], "--no-binary A.b,c --only-binary c", ("no", "only", None)),
        ([], "--no-binary :all:\n--only-binary c", ("no", "only", "no")),
        ([], "--only-binary c\n--no-binary :all:", ("no", "no", "no")),
        ([], "--no-binary :all:\n--only-binary c\n--no-binary :none:", (None, "only", None)),
        ([], "--only-binary :all:,:none:,c", (None, "only", None)),
        ([], "c==1 --no-binary c", (None, "no", None)),
        (["--only-binary=:all:", "-v", "--no-bin", "a-b"], "--no-binary c", ("no", "no", "only")),
    ],
)
def test_the_last_word_on_a_format_holds(read, arguments, text, expected):
    found = read(text, arguments=arguments)
    rules = map(found.formats.rule_for, ("a_b", "c", "d"))
    assert tuple(rule and rule.option.name.split("-")[2] for rule in rules) == expected
    assert not found.options and found.arguments == (("-v",) if arguments else ())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("numpy>=2", "is not pinned"),
        ("numpy==2.*", "is not pinned"),
        ("numpy=2", "is not a requirement"),
        ("numpy==${V}", "no value for V"),
        ("numpy==2,<2", "no version meets"),
        ("Six==2", "conflicts with six==1 at line 1 of ../r.txt"),
        ("six>1", "conflicts with six==1"),
        ("six @ https://x.test/six-2-py3-none-any.whl", "conflicts with six==1"),
        (f"six==1 {B}", "has no hash in common"),
        ("six==1 --hash=md5:ab", "is not a hash"),
        (B, "follows no requirement"),
        ("-e .", "is not supported"),
        (".[test]", "py_library"),
        ("git+https://x.test/a.git@main", "git_repository"),
        ("six==1 --global-option=x", "use --config-settings"),
        ("-r other.txt", "a/other.txt does not exist"),
        ("-c ../r.txt", "in a circle: r.txt -> a/b.txt -> r.txt"),
        ("-r https://x.test/r.txt", "names a URL"),
        ("-r a\0b.txt", "has a NUL"),
        ("-f file:///a%00b", "has a NUL"),
        ("-r", "requires argument"),
        ("-f 'x", "no closing quotation"),
        ("--no-deps", "extra_pip_args"),
        ("--find-link-s x", "did you mean '--find-links'"),
        ("--pre numpy==2", "'numpy==2' belongs to no option"),
        ("--no-binary --pre", "needs the names of packages"),
        ("--no-binary :all", "neither :all: nor :none:"),
    ],
)
def test_a_bad_line_is_named_with_its_own_file(read, line, message):
    with pytest.raises(UserError, match=f"(?s)/a/b.txt:3: .*{message}"):
        read(f"six==1 {A}\n-r a/b.txt", {"a/b.txt": f"fine==1 \\\n {A}\n{line}"})


def test_a_constraint_has_no_extras(read):
    with pytest.raises(UserError, match=r"c.txt:1: .*cannot have extras"):
        read("-cc.txt", {"c.txt": "six[fast]==1"})
