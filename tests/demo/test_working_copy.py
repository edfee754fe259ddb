from rote_jupyter.demo.lab import bundled_notebooks, working_copy


def test_an_edited_notebook_is_kept_and_a_deleted_one_comes_back():
    folder = working_copy()
    (folder / "tour.ipynb").write_text("mine")
    (folder / "paged-chart.ipynb").unlink()
    working_copy()
    assert (folder / "tour.ipynb").read_text() == "mine"
    assert (folder / "paged-chart.ipynb").read_bytes() == (
        bundled_notebooks() / "paged-chart.ipynb"
    ).read_bytes()
