"""The string form and JSON: examples, a round trip of any target, and arbitrary text."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pybuild.errors import UserError
from pybuild.targets.kinds import read_kind
from pybuild.targets.reader import Reader

OPTIONS = {
    "flag": "bool",
    "count": "int",
    "name": "string",
    "names": "array<string>",
    "sizes": "array<int>",
    "table": "map<string, int>",
    "grid": "array<array<bool>>",
    "peer": "target",
    "peers": "map<string, array<target>>",
    "lanes": {"type": "int", "default": 4, "doc": "", "values": [], "default_by_mcpu": {}},
}
READER = Reader({"k": read_kind("k", OPTIONS, ["base"], {"fact": 1}), "bare": read_kind("bare", {}, [], {})})
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=100)

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6)
INTS = st.integers(-(2**63), 2**63 - 1)
TEXTS = st.lists(TEXT, max_size=3)
COMMON = {"tag": TEXT, "keys": TEXTS, "device": TEXT, "model": TEXT, "libs": TEXTS}
BARE = st.fixed_dictionaries({"kind": st.just("bare")}, optional=COMMON)


def specs_holding(nested):
    return st.fixed_dictionaries(
        {"kind": st.just("k")},
        optional={
            **COMMON,
            "host": BARE,
            "flag": st.booleans(),
            "count": INTS,
            "lanes": INTS,
            "name": TEXT,
            "names": TEXTS,
            "table": st.dictionaries(TEXT, INTS, max_size=3),
            "grid": st.lists(st.lists(st.booleans(), max_size=2), max_size=2),
            "peer": nested,
            "peers": st.dictionaries(TEXT, st.lists(BARE, max_size=2), max_size=2),
        },
    )


SPECS = BARE | specs_holding(BARE | specs_holding(BARE))


@SEEDED
@given(SPECS)
def test_any_target_survives_a_round_trip_through_json(spec):
    target = READER.target(spec)
    assert READER.target(target.to_json()) == target
    assert READER.target(target.canonical()).canonical() == target.canonical()
    assert READER.target(dict(reversed(spec.items())) | {"tag": "other"}).canonical() == target.canonical()
    flat = json.loads(target.to_json())
    assert all(flat[name] == spec[name] for name in spec.keys() - {"keys", "host", "peer", "peers"})


UNQUOTED = TEXT.map(lambda text: text.replace("'", ""))


@SEEDED
@given(st.booleans(), INTS, UNQUOTED, st.lists(UNQUOTED, min_size=1, max_size=3), st.sampled_from("= "))
def test_the_string_form_says_what_a_dict_does(flag, count, name, names, joint):
    quoted = ",".join(f"'{element}'" for element in names)
    text = f"k -flag{joint}{flag} -count{joint}{count} -name{joint}'{name}' -names{joint}{quoted}"
    spec = {"kind": "k", "flag": flag, "count": count, "name": name, "names": names}
    assert READER.target(text) == READER.target(spec)


PIECES = [*(f" -{name}" for name in [*OPTIONS, "host", "keys"]), *"==='', \t\n-1k{}[]\"\\\0\udc80é", "true"]


@settings(SEEDED, max_examples=600)
@given(st.sampled_from(["k", "k", "", '{"kind":"k",']), st.lists(st.sampled_from(PIECES), max_size=10))
def test_any_text_is_a_target_or_a_clear_error(start, pieces):
    try:
        target = READER.target(start + "".join(pieces))
    except UserError as error:
        assert str(error).encode()
    else:
        assert READER.target(target.to_json().encode().decode()) == target


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("k -flag", {"flag": True}),
        ("\tk  --flag=false\r\n", {"flag": False}),
        ("k -flag -count -3", {"flag": True, "count": -3}),
        ("k -names=+a,-b,'c, d' -sizes 1,2", {"names": ["+a", "-b", "c, d"], "sizes": [1, 2]}),
        ("k -name=a=b,c", {"name": "a=b,c"}),
        ("k -name=1", {"name": "1"}),
        ("k -peer='k -count=1'", {"peer": {"kind": "k", "count": 1}}),
    ],
)
def test_string_form(text, options):
    assert READER.target(text) == READER.target({"kind": "k", **options})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there is no target kind ''"),
        ("k -flag -flag", "'flag' is given twice"),
        ("k -name=", "'name' has an empty value"),
        ("k -name", "name: want a value of type string, but got none"),
        ("k -name=a b", "'b' is not an option"),
        ("k -name='a", "a quote is not closed"),
        ("k -names=a,,b", "has an empty element"),
        ("k -sizes=1,x", 'sizes[1]: want int, but got the string "x"'),
        ("k -flag=maybe", "flag: want bool"),
        ("k -count=9223372036854775808", "does not fit in 64 bits"),
        ("k -table=a", "use a dict or JSON"),
        ("k -host='k -host=k'", "host: a host cannot have a host of its own"),
        ('{"kind": "k", "count": 1.0}', "count: want int, but got 1.0"),
        ('{"kind": "k", "count": 1, "count": 2}', "'count' is given twice"),
        (
            '{"kind": "k", "peers": {"a": [{"kind": "k", "grid": [[1]]}]}}',
            'peers["a"][0].grid[0][0]: want bool',
        ),
        ('{"kind": ["k"]}', "kind: want string, but got an array"),
        ('{"kind": "k"', "invalid JSON"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(UserError) as raised:
        READER.target(text)
    assert message in str(raised.value)


@pytest.mark.parametrize("depth", [20, 900, 100_000])
def test_deep_nesting_is_an_error(depth):
    with pytest.raises(UserError):
        READER.target('{"kind": "k", "peer": ' * depth + '"k"' + "}" * depth)
