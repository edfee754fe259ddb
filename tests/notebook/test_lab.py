"""JupyterLab and Notebook 7, in Chromium, with the built extension as it is installed."""

import json
import re

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.notebook.lab import SETUP, Lab, serving
from tests.support import ROOT, need

INFO = "info = %rote call bikes cities/get city=larkhaven"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    chromium, folder = need("chromium"), tmp_path_factory.mktemp("lab")
    # Jupyter looks here too, so the bundle in the checkout is tested, not a copy from install time.
    (folder / "JUPYTER_DATA_DIR/labextensions").mkdir(parents=True)
    (folder / "JUPYTER_DATA_DIR/labextensions/rote-jupyter").symlink_to(ROOT / "labextension/prebuilt")
    with serving(folder, JUPYTER_PREFER_ENV_PATH="0") as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        permissions = ["clipboard-read", "clipboard-write"]
        yield (
            browser.new_context(viewport={"width": 1400, "height": 1800}, permissions=permissions),
            url,
            folder,
        )


@pytest.fixture
def lab(running):
    context, url, folder = running
    with context.new_page() as page:
        lab = Lab(page, url, folder)
        yield lab
        assert [error for error in lab.errors if not any(text in error for text in lab.excused)] == []


def expect_badge(cell, text):
    """The panel may draw a unit before its cell gets the badge."""
    area = cell.locator(".jp-InputArea")
    for _ in range(300):
        shown = area.evaluate("area => getComputedStyle(area, '::after').content").strip('"')
        if shown == text:
            break
        cell.page.wait_for_timeout(100)
    assert shown == text


def test_the_whole_story(lab):
    page, nodes = lab.page, lab.panel.locator("[data-id]")
    lab.write("story.ipynb", SETUP, INFO, "", "", "%rote dag")
    lab.visit("lab/workspaces/story/tree/story.ipynb")
    lab.command("rote:show-panel")
    expect(lab.panel).to_contain_text("%load_ext rote_jupyter")
    lab.run(0)
    expect(lab.panel).to_contain_text("9 tools")

    info = lab.run(1)
    expect(nodes).to_have_count(1)
    expect_badge(info, "@1")
    info.locator("summary", has_text="busiest_station").press("Enter")
    info.locator('[data-path=".busiest_station.id"]').press("Enter")
    info.locator(".rote-picked button").click()
    reference = page.evaluate("navigator.clipboard.readText()")
    assert reference == "@info{.busiest_station.id}"

    rides = lab.run(2, f"rides = %rote call bikes rides/list station_id={reference} --all-pages")
    expect(nodes).to_have_count(2)
    expect(lab.panel.locator(".field")).to_contain_text("station.id")
    rides.get_by_title("Sort by rides").click()
    expect(rides.locator("[aria-sort=ascending]")).to_be_visible()
    rides.get_by_label("Query with jq").fill("map(.rides) | min")
    expect(rides.locator(".rote-answer pre")).to_have_text(rides.locator("tbody td").nth(2).inner_text())

    write = lab.run(3, f"repair = %rote call bikes repairs/create station_id={reference} problem=Rust")
    expect(write).to_contain_text('"problem": "Rust"')
    write.get_by_role("button", name="Confirm").click()
    expect(write.locator(".rote-facts")).to_contain_text("201")
    expect(nodes).to_have_count(3)

    graph = lab.run(4)
    graph.locator('[data-id="@2"]').click()
    expect(graph.locator(".rote-opened")).to_contain_text("91 rows")
    assert graph.locator("[data-id].lit").evaluate_all("all => all.map(n => n.dataset.id)") == ["@1", "@2"]
    with page.expect_download() as download:
        graph.get_by_title("Download as SVG").click()
    assert ".busiest_station.id" in download.value.path().read_text()
    graph.get_by_role("button", name="Mermaid").click()
    while (copied := page.evaluate("navigator.clipboard.readText()")) == reference:  # the kernel writes it
        page.wait_for_timeout(50)
    assert '-->|".busiest_station.id"|' in copied
    node = graph.locator('[data-id="@1"]')
    before = node.bounding_box()
    graph.get_by_title("Zoom in").click()
    zoomed = node.bounding_box()
    page.mouse.move(zoomed["x"] + zoomed["width"] - 5, zoomed["y"] + zoomed["height"] - 5)
    page.mouse.down()
    page.mouse.move(zoomed["x"] + zoomed["width"] + 45, zoomed["y"] + zoomed["height"] - 5)
    page.mouse.up()
    assert (zoomed["width"] / before["width"], node.bounding_box()["x"] - zoomed["x"]) == pytest.approx(
        (1.3, 50), rel=0.05
    )
    lab.panel.locator(".rote-row", has_text="rides/list").click()
    expect(rides).to_have_class(re.compile("jp-mod-active"))

    page.locator(".jp-NotebookPanel-toolbar").get_by_text("Crystallize").click()
    dialog = page.locator(".rote-dialog")
    dialog.get_by_label("Returns").select_option("rides")
    expect(dialog.locator("[name=keep]")).not_to_be_checked()
    dialog.get_by_label("city=larkhaven").check()
    expect(dialog.locator(".rote-source")).to_contain_text("city: $city")
    dialog.get_by_role("button", name="Save").click()
    dialog.get_by_role("button", name="Run in a new cell").click()
    expect(lab.cell(5).locator(".rote-facts")).to_contain_text("succeeded · 2 steps")
    expect(lab.panel.locator(".rote-found")).to_contain_text("story")

    lab.run(1)
    expect(rides).to_have_attribute("data-rote-state", "stale")
    expect_badge(info, "@5")
    expect_badge(rides, "@2 stale")


def test_it_survives_a_reload_a_restart_and_a_second_notebook(lab):
    page, rows = lab.page, lab.panel.locator("[data-section=units] .rote-row")
    lab.write("one.ipynb", f"{SETUP}\n{INFO}", '%rote probe bikes "list stations"')
    lab.write("two.ipynb", "%load_ext rote_jupyter\ncities = %rote call bikes cities/list")
    lab.visit("lab/workspaces/survive/tree/one.ipynb")
    lab.run(0)
    lab.command("docmanager:save")
    saved = nbformat.read(lab.notebooks / "one.ipynb", as_version=4)
    assert "Larkhaven" in saved.cells[0].outputs[-2].data["text/html"]
    assert len(json.dumps(saved)) < 50_000

    lab.visit("lab/workspaces/survive/tree/one.ipynb")
    lab.command("rote:show-panel")
    expect(rows).to_contain_text(["cities/get"])
    lab.cell(0).get_by_role("tab", name="Schema").click()
    expect(lab.cell(0)).to_contain_text("array[4] of string")
    probe = lab.run(1)
    probe.get_by_label("city*").fill("frostmere")
    expect(probe.locator(".rote-code")).to_contain_text("city=frostmere")
    probe.get_by_role("button", name="Insert cell").click()
    expect(lab.cell(2)).to_contain_text("stations = %rote call bikes stations/list city=frostmere")

    lab.command("docmanager:open", path="two.ipynb")
    page.wait_for_function("jupyterapp.shell.currentWidget.context.path === 'two.ipynb'")
    lab.ready()
    lab.run(0)
    expect(rows).to_contain_text(["cities/list"])
    lab.command("docmanager:open", path="one.ipynb")
    expect(rows).to_contain_text(["cities/get"])

    page.evaluate("async () => { await jupyterapp.shell.currentWidget.sessionContext.restartKernel() }")
    expect(lab.panel).to_contain_text("%load_ext rote_jupyter")
    expect(lab.cell(0)).not_to_have_attribute("data-rote-state", "ok")
    lab.cell(0).get_by_role("tab", name="Tree").click()
    expect(lab.cell(0)).to_contain_text("earlier kernel")
    lab.ready()
    lab.run(0)
    expect(rows).to_contain_text(["@1"])
    lab.excuse("restore the debugger state")  # JupyterLab's own, when a restart catches it asking


def test_progress_shows_while_work_waits_and_goes_even_after_an_error(lab):
    gated = """%load_ext rote_jupyter
import pathlib, time, rote_jupyter
from rote_jupyter.record.progress import Progress
rote_jupyter.workspace().progress(Progress("stations", 1, 4))
while not pathlib.Path("go").exists():
    time.sleep(0.02)
1 / 0"""
    lab.write("progress.ipynb", gated)
    lab.visit("lab/workspaces/progress/tree/progress.ipynb")
    lab.page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(lab.cell(0).locator(".rote-facts")).to_have_text("1 of 4")
    (lab.notebooks / "go").touch()
    expect(lab.cell(0)).to_contain_text("ZeroDivisionError")
    expect(lab.cell(0).locator("progress")).to_have_count(0)


def test_the_panel_works_in_notebook_7(lab):
    lab.write("seven.ipynb", f"{SETUP}\n{INFO}")
    lab.visit("notebooks/seven.ipynb")
    lab.run(0)
    lab.command("rote:show-panel")
    expect(lab.panel.locator(".rote-row").first).to_contain_text("cities/get")
    expect(lab.page.locator(".jp-NotebookPanel-toolbar").get_by_text("Crystallize")).to_be_visible()
    # Notebook 7.7 reports these of itself as it starts.
    lab.excuse("(reading 'schema')", "restore the file browser")


def test_without_the_extension_views_are_ipywidgets(lab, running):
    config = running[2] / "JUPYTER_CONFIG_DIR/labconfig/page_config.json"
    config.parent.mkdir(exist_ok=True)
    config.write_text('{"disabledExtensions": {"rote-jupyter": true}}')
    lab.write(
        "plain.ipynb", f"{SETUP}\n{INFO}", "%rote call bikes repairs/create station_id=101 problem=Bell"
    )
    try:
        lab.visit("lab/workspaces/plain/tree/plain.ipynb")
    finally:
        config.unlink()
    info = lab.run(0)
    info.get_by_label("Query with jq").fill(".stations * 2")
    expect(info.locator(".rote-live:not(.rote-in-lab) .rote-answer pre")).to_have_text("96")
    write = lab.run(1)
    write.get_by_role("button", name="Confirm").click()
    expect(write).to_contain_text("Approved")
    expect(lab.run(1).locator(".rote-facts")).to_contain_text("201")
    # JupyterLab logs that nobody took the panel's comm.
    lab.excuse("new comm", "'rote' not found")
