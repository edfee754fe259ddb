"""A flow gives what its notebook gives: with the recorded parameters, and with new ones."""

import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

import rote_jupyter as rote
from rote_jupyter.record.values import plain
from tests.shell import Notebook, written

HABITS = dict(
    re.findall(r"(?ms)^=== (.*?)\n(.*?)(?=^===|\Z)", Path(__file__).with_name("habits.txt").read_text())
)
RECORDED, FRESH = {"name": "ada", "limit": 2}, {"name": "grace", "limit": 3}


def cells_of(text, url):
    parts = re.split(
        r"(?m)^---[ ]?(.*)\n", "---\n" * (not text.startswith("---")) + text.replace("BASE", url)
    )
    return list(zip(parts[1::2], map(str.strip, parts[2::2]), strict=True))


def explore(cells, parameters, *then):
    with Notebook() as nb:
        nb.run("%%rote params\n" + "\n".join(f"{key} = {value!r}" for key, value in parameters.items()))
        for number, (id, cell) in enumerate(cells):
            if id == "fails":
                with pytest.raises(Exception):  # noqa: B017
                    nb.run(cell, id=str(number))
            else:
                nb.run(cell, id=id or str(number))
        return plain(nb["result"]), nb.run(*then) if then else None


def given(crystal, parameters):
    return {one.name: parameters[one.name] for one in crystal.flow.parameters}


@pytest.mark.parametrize("habit", HABITS)
def test_the_flow_gives_what_the_notebook_gives(habit, shop):
    cells = cells_of(HABITS[habit], shop.url)
    expected, crystal = explore(cells, RECORDED, "%rote crystallize habit --target result --drop")
    source = crystal.flow.source
    print(source)
    assert plain(rote.run_flow("habit").result) == expected
    other, _ = explore(cells, FRESH)
    assert other != expected
    assert plain(rote.run_flow("habit", given(crystal, FRESH)).result) == other
    assert "junk" not in source
    assert "noqa" not in source or re.search("@floor|NameError|from builtins", source)
    for check in (["check"], ["format", "--check"]):
        subprocess.run([sys.executable, "-m", "ruff", *check, "--isolated", "-q", crystal.path], check=True)


@pytest.mark.parametrize(
    "habit", [name for name, text in HABITS.items() if not re.search(r"--- \w|@1", text)]
)
def test_so_does_a_saved_notebook_with_no_outputs(habit, shop, rote):
    from rote_jupyter import run_flow

    cells = cells_of(HABITS[habit], shop.url)
    written([("name, limit = 'ada', 2", "parameters"), *(cell for _, cell in cells)], "saved.ipynb")
    crystal = rote("crystallize saved --from saved.ipynb --target result --drop")
    assert shop.seen == []
    assert plain(run_flow("saved", given(crystal, FRESH)).result) == explore(cells, FRESH)[0]


class Writer:
    """Makes up cells that bind, alias, change, hide and fetch, over a few names."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def statement(self):
        pick = self.random.choice
        n, m = pick("nmk"), pick("nmk")
        xs, ys, d, e = pick(["xs", "ys", "zs"]), pick(["xs", "ys", "zs"]), pick("de"), pick("de")
        return pick(
            [
                f"{n} = ({m} * 3 + limit) % 1000",
                f"{n} += len({xs})",
                f"{n} = sum({xs}) % 1000",
                f"{n} = {d}['n']",
                f"{n}, {m} = {m}, {n} + 1",
                f"{xs} = {ys}",
                f"{xs} = {ys}[:5] + [{n}]",
                f"{xs} = [x + {n} for x in {ys}]",
                f"{xs} = {d}['xs']",
                f"{xs}.append({n})",
                f"{xs} += [{n}]",
                f"{xs}[0] = {n}",
                f"{xs}.sort(reverse=True)",
                f"{d} = {e}",
                f"{d} = dict({e})",
                f"{d} = {{'n': {n}, 'xs': {xs}}}",
                f"{d}['xs'] = {xs}",
                f"{d}['xs'].append({n})",
                f"{d}.update(n={n})",
                f"if {n} % 2:\n    {xs} = {ys}",
                f"if {n} % 3:\n    {m} = len({xs})\nelse:\n    {d}['n'] += 1",
                f"for one in ({xs}, {ys}):\n    one.append({n})",
                f"for {n} in {xs}[: {m} % 3]:\n    pass",
                f"def f(x):\n    return x + {n} + len({xs})",
                f"def g(x):\n    x.append({n})\n    {d}['n'] += 1",
                f"def f(x):\n    global {n}\n    {n} += 1\n    return x",
                f"{n} = f({m})",
                f"{xs} = list(map(f, {ys}))",
                f"g({xs})",
                f"r = %rote call shop orders/get id=${n}",
                f"r = %rote call shop orders/get id=@{d}{{.n}}\n{m} = r['id']",
                f"{n} = int(r['total'])",
                f"{n} = %rote @r .id",
                f"for one in {xs}[:2]:\n    r = %rote call shop orders/get id=$one",
                f"print({xs}, {d})",
            ]
        )

    def cells(self):
        start = (
            "n, m, k = limit, len(name), 5\nxs, ys, zs = [n], [m], [k]\nd = {'n': n, 'xs': [1]}\n"
            "e = {'n': m, 'xs': [2]}\ndef f(x):\n    return x\ndef g(x):\n    pass\n"
            "r = %rote call shop orders/get id=$n"
        )
        cells = []
        for number in range(self.random.randint(4, 12)):
            if cells and self.random.random() < 0.2:
                cells.append(self.random.choice(cells))
            else:
                cells.append(
                    (f"c{number}", "\n".join(self.statement() for _ in range(self.random.randint(1, 3))))
                )
        wanted = self.random.sample(["n", "m", "k", "xs", "ys", "zs", "d", "e", "r['id']"], 2)
        return [("start", start), *cells, ("end", f"result = [{', '.join(wanted)}]")]


def seeds():
    import os

    return range(int(os.environ.get("ROTE_TEST_SEEDS", 25)))


@pytest.mark.parametrize("seed", seeds())
def test_so_does_any_sequence_of_cells(seed, shop):
    cells = Writer(seed).cells()
    print("\n---\n".join(f"# {id}\n{cell}" for id, cell in cells))
    expected, crystal = explore(cells, RECORDED, "%rote crystallize any --target result")
    print(crystal.flow.source)
    assert rote.run_flow("any").result == expected
    fresh = explore(cells, FRESH)[0]
    assert rote.run_flow("any", given(crystal, FRESH)).result == fresh
    shop.broken.add(shop.seen[-1].target)
    try:
        rote.run_flow("any", given(crystal, FRESH))
    except rote.RoteError:
        shop.broken.clear()
        assert rote.run_flow("any", resume="latest").result == fresh
