"""Seeded fuzzing of the parsers that we wrote. `ROTE_FUZZ=500` runs 500 times as many cases."""

import ast
import json
import os
import random
from contextlib import suppress
from pathlib import Path

import jq
import pytest

from rote_jupyter.commands.arguments import parse_arguments
from rote_jupyter.commands.grammar import parse
from rote_jupyter.commands.words import split
from rote_jupyter.errors import RoteError
from rote_jupyter.flow import file, frontmatter
from rote_jupyter.record import paths, query
from rote_jupyter.record.reference import Reference, escape, join, scan

SCALE = int(os.environ.get("ROTE_FUZZ", 1))
ODD = [*"é😀\u00a0\u2028\u0085\ufeff\t\n\r\x1b\x7f\0"]
LINE = [*"'\"{}[]@$=#\\ -:,.1a", "GET ", "call a b ", "--as", "--each", "@1{", "$a", "1e999", " ", *ODD]
JQ = [
    *'.[]|()"-01ab$*?,# \\', ".a", ".b", ".", "[]", "[0]", "[-1]", "[-0]", '"a"', '"\\u0061"', "map(", "length",
    "fromjson", " | ", "\n",
]  # fmt: skip
YAML = [
    *"'\"{}[]#\\ -:,&*!|>%@`?~=a1.", '"""', "*/", "/*", "---", "...", "\n---\n", ": ", " #", "<<", "null", "0x1",
    "1e3", "@rote-frontmatter", "\\n", "True", *ODD,
]  # fmt: skip


def cases(count):
    rng = random.Random(11)
    return (rng for _ in range(count * SCALE))


def text(rng, pieces, longest=10):
    return "".join(rng.choices(pieces, k=rng.randrange(longest + 1)))


def value(rng, pieces, depth=0):
    roll = rng.random()
    if depth < 3 and roll < 0.25:
        return {text(rng, pieces, 3): value(rng, pieces, depth + 1) for _ in range(rng.randrange(3))}
    if depth < 3 and roll < 0.4:
        return [value(rng, pieces, depth + 1) for _ in range(rng.randrange(3))]
    return text(rng, pieces, 5) if roll < 0.9 else rng.choice([None, True, -1, 2**70, 1e-7, 1e22, 0.5])


def test_a_magic_line_loses_no_text_and_fails_only_with_our_errors():
    for rng in cases(3000):
        line = text(rng, LINE, 14)
        words, rest = split(line), line
        for word in words:
            assert word.raw and rest.lstrip().startswith(word.raw), line
            rest = rest.lstrip()[len(word.raw) :]
        assert rest.lstrip()[:1] in ("", "#"), line
        for attempt in (parse, parse_arguments, lambda _, cell=line: parse_arguments([], cell)):
            with suppress(RoteError):
                attempt(words)


def test_json_on_a_magic_line_means_itself():
    for rng in cases(1000):
        body = {"a": value(rng, LINE)}
        assert parse_arguments(split(json.dumps(body, ensure_ascii=False))) == body


def test_references_survive_joining_and_text_survives_escaping():
    def meaning(pieces):
        return [Reference(one.name, one.path or ".") if isinstance(one, Reference) else one for one in pieces]

    for rng in cases(3000):
        template = text(rng, LINE)
        assert scan(escape(template)) == [template] * bool(template), template
        with suppress(RoteError):
            pieces = scan(template)
            assert meaning(scan(join(pieces))) == meaning(pieces), template
        assert "".join(map(str, scan(template, escapes=False))) == template


def test_frontmatter_reads_back_as_it_was_written():
    for rng in cases(150):
        first, second = ({"name": "a", "x": value(rng, YAML)} for _ in range(2))
        for play in (False, True):
            source = frontmatter.block(first, play=play) + "body\n"
            assert frontmatter.read(source, "f", play=play) == first
            source = frontmatter.rewritten(source, second, play=play)
            assert frontmatter.read(source, "f", play=play) == second
            if play:
                assert source.partition("*/")[2] == "\nbody\n"
            else:
                assert len(ast.parse(source).body) == 2


@pytest.mark.parametrize("found", [{"<<": {"n": 1}}, {"argv": [": a", "? b"]}])
def test_what_longer_runs_found(found):
    assert frontmatter.read(frontmatter.block(found, play=False), "f", play=False) == found


@pytest.mark.filterwarnings("ignore:.*invalid escape sequence")
def test_a_damaged_flow_file_fails_only_with_our_errors():
    flows = sorted((Path(file.__file__).parent.parent / "share" / "bootstrap").glob("*.[pt][ys]"))
    sources = {path: path.read_text() for path in flows}
    outcomes = set()
    for rng in cases(600):
        source = sources[path := rng.choice(flows)]
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(source.rfind("---") + 9)
            source = source[:at] + text(rng, YAML, 2) + source[at + rng.choice([0, 1, 5, 30]) :]
        try:
            outcomes.add(bool(file.parse(source, path).name))
        except RoteError:
            outcomes.add(False)
    assert outcomes == {True, False}


def test_whatever_the_plain_path_reader_answers_libjq_answers_too():
    data = [{"a": {"a": [1, "[2]"], "b": None}, "b": "é😀"}, [[{"a": 1}, {}], [], '{"a": 0}'], None, "1"]
    seen = set()
    for rng in cases(6000):
        form = rng.choice([".{}", ".{}", "[.{}]", "map(.{})", "{}"])
        expression = paths.normalized(form.format(text(rng, JQ, 5)))
        steps, rest = paths.split(expression)
        if rest or expression in seen:
            continue
        seen.add(expression)
        program = jq.compile(expression)
        for one in data:
            with suppress(paths.Unsure):
                assert paths.follow(steps, [one]) == program.input_value(one).all(), (expression, one)
        if (keys := query.plain_path(expression)) is not None:
            assert query.plain_path(query.path_text(keys)) == keys
    assert len(seen) > 100
