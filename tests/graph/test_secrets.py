import nbformat

TOKEN = "k3Jd92hfQp71xZb40LmV"


def test_a_token_typed_in_a_cell_stays_out_of_the_graph(repo, rote):
    cell = nbformat.v4.new_code_cell(f'token = "{TOKEN}"\nharvest = 1')
    repo.write({"a.ipynb": nbformat.writes(nbformat.v4.new_notebook(cells=[cell]))})
    assert "cell:a.ipynb" in repr(rote("graph search harvest"))
    shown = repr(rote("graph context a.ipynb#1"))
    assert "harvest" in shown and TOKEN not in shown
    stored = [path for path in (repo.root / ".git" / "rote").rglob("*") if path.is_file()]
    assert stored and not any(TOKEN.encode() in path.read_bytes() for path in stored)
