"""The magic line, and the options in it."""

import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rote_jupyter.commands.arguments import parse_arguments
from rote_jupyter.commands.grammar import parse
from rote_jupyter.commands.words import split
from rote_jupyter.errors import RoteError, UsageError

seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("flow search what's new", ["flow", "search", "what's", "new"]),
        (r"adapter new a C:\new\api.yaml", ["adapter", "new", "a", r"C:\new\api.yaml"]),
        (r'adapter new a "C:\my files\api.yaml"', ["adapter", "new", "a", r"C:\my files\api.yaml"]),
        ("""t='it's here' u="say \\"hi\\"" """, ["t=it's here", 'u=say "hi"']),
        ('{"a": [1, "} #"]} x={"b": 2} # why', ['{"a": [1, "} #"]}', 'x={"b": 2}']),
        ('n=@1{.[] | select(.a == "}")}/x color=#fff', ['n=@1{.[] | select(.a == "}")}/x', "color=#fff"]),
        ("a@b.com @@1{ x}", ["a@b.com", "@@1{", "x}"]),
        ("x='' ''", ["x=", ""]),
    ],
)
def test_lines_are_cut_as_people_type_them(line, words):
    assert split(line) == words


@seeded
@given(
    st.lists(
        st.text(st.characters(exclude_characters="'", exclude_categories=["Cs"]), max_size=8), max_size=5
    )
)
def test_what_a_shell_quotes_comes_back(words):
    assert split(" ".join(map(shlex.quote, words))) == words


values = st.recursive(
    st.none() | st.integers() | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)


@seeded
@given(st.dictionaries(st.text(max_size=4), values, max_size=3))
def test_unquoted_json_is_one_word_and_means_itself(value):
    assert parse_arguments(split(json.dumps(value))) == value


@seeded
@given(
    st.lists(
        st.sampled_from([*"'\"{}[]@$=#\\ -", "call", "--as", "--json", "GET", "@1", "x", "flow", "run"]),
        max_size=12,
    )
)
def test_any_line_parses_or_gets_our_own_error(pieces):
    try:
        words = parse(split("".join(pieces))).words
        assert isinstance(parse_arguments(words), dict)
    except RoteError as error:
        assert str(error)


def test_a_bare_reference_in_json_is_a_reference():
    assert parse_arguments(['{"id": @1{.a}, "n": $n, "s": "$x"}']) == {"id": "@1{.a}", "n": "$n", "s": "$x"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("crystalize x", "Did you mean crystallize?"),
        ("workspace lst", "workspace ls"),
        ("crystallize", "needs NAME"),
        ("crystallize x --targt y", "Did you mean --target?"),
        ("crystallize x --target", "needs a value"),
        ("show @1 --part two", "takes a number"),
        ("dag extra", "does not take 'extra'"),
    ],
)
def test_a_mistake_names_its_fix(line, message):
    with pytest.raises(UsageError, match=message):
        parse(split(line))


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("shop_call x", "call"),
        ("my_api_probe x", "probe"),
        ("play ls", "flow ls"),
        ("set_response_tag @1 a", "tag"),
    ],
)
def test_other_spellings(line, name):
    assert parse(split(line)).command.name == name
