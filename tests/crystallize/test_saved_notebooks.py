"""Crystallizing from an .ipynb, with no kernel, no request and no workspace."""

import json
from pathlib import Path

import nbformat
import pytest

import rote_jupyter
from rote_jupyter.errors import CrystallizeError
from tests.shell import in_kernel, written


def test_a_notebook_copied_to_an_empty_home_crystallizes_and_runs(shop, cli, tmp_path, monkeypatch):
    cells = [
        "%load_ext rote_jupyter",
        ("who = 'ada'", "parameters"),
        "%rote call shop users/get name=nobody",
        "%rote call shop users/get name=$who",
        "orders = %rote call shop orders/list user_id=@2{.id} --all-pages",
        "biggest = int(orders.to_pandas().id.max())",
    ]
    notebook = in_kernel(cells, Path("report.ipynb"))
    assert "102940" not in json.dumps(
        [output.get("metadata") for cell in notebook.cells for output in cell.outputs]
    )
    monkeypatch.setenv("ROTE_HOME", str(tmp_path / "elsewhere"))
    rote_jupyter.add_adapter("shop", tmp_path / "shop.json")
    shop.seen.clear()
    assert cli("crystallize", "report", "--from", "report.ipynb", "--target", "biggest", "--json").json[
        "steps"
    ] == [
        "users_get",
        "orders",
        "biggest",
    ]
    assert shop.seen == []
    assert cli("flow", "run", "report", "who=bo", "--output=json").json == 102094
    assert "recorded result" in cli("flow", "test", "report", "--run", "latest").stdout

    for cell in notebook.cells:
        cell.outputs, cell.execution_count = [], None
    nbformat.write(notebook, "report.ipynb")
    error = cli(
        "crystallize", "again", "--from", "report.ipynb", "--target", "biggest", "--json", status=1
    ).json
    assert "cell 5, line 1 uses @2" in error["message"]


def test_cells_count_in_the_order_they_ran(rote):
    notebook = written(["x = 1", "y = x * 10", "x = 2"], "order.ipynb")
    for cell, count in zip(notebook.cells, [1, 3, 2], strict=True):
        cell.execution_count = count
    nbformat.write(notebook, "order.ipynb")
    rote("crystallize order --from order.ipynb --target y")
    assert rote_jupyter.run_flow("order").result == 20


def test_a_first_cell_run_last_falls_back_to_their_places(rote):
    notebook = written(["import math", "y = math.floor(2.5)"], "late.ipynb")
    notebook.cells[0].execution_count, notebook.cells[1].execution_count = 3, 2
    Path("late.ipynb").write_bytes(b"\xef\xbb\xbf" + nbformat.writes(notebook).replace("\n", "\r\n").encode())
    assert "top to bottom" in rote("crystallize late --from late.ipynb --target y").notes[0]
    assert rote_jupyter.run_flow("late").result == 2


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"cells": 3, "nbformat": 4}', "print(1)", None])
def test_a_file_that_is_no_notebook_is_named(rote, text):
    if text is not None:
        Path("bad.ipynb").write_text(text)
    with pytest.raises(CrystallizeError, match=r"Cannot read bad\.ipynb"):
        rote("crystallize bad --from bad.ipynb")
