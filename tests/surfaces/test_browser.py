import json

import pytest

from rote_jupyter.errors import BadArgument, CallFailed, ConfirmationRequired, NotFound, RoteError
from rote_jupyter.reach.browser import elements, lifetime
from rote_jupyter.reach.browser.history import History
from tests.shell import Notebook
from tests.surfaces.shop import orders
from tests.surfaces.waiting import eventually


def test_reading_a_page(rote, shop, home, session):
    page = rote(f"browse {shop.url}/")
    assert page.query(".title") == "Shop" and page.entry.status == 200
    assert "Fetched late" in page.query(".text")
    assert page.query(".links[0]") == {"text": "All bikes", "url": f"{shop.url}/search?q=all"}
    assert page.query(".tree[0]") == {"role": "heading", "name": "Bike shop", "level": 1}
    assert (home / page.entry.extra["screenshot"]).read_bytes().startswith(b"\xff\xd8")
    assert rote("browse extract tables").to_pandas().to_dict("records") == [
        {"Model": "Città", "Price New": "900", "Price Used": "400"},
        {"Model": "Città", "Price New": "ask", "Price Used": "ask"},
    ]
    refs = rote("browse extract forms").to_pandas().ref.tolist()
    assert refs[:3] == ['searchbox "Search"', 'button "Go"', 'combobox "Size"'] and 'button "Buy" #2' in refs

    session.set(q="a&b=c d")
    assert rote(f"browse {shop.url}/search?q=$q").query(".tables[0].rows[0].Found") == "a&b=c d"
    with pytest.raises(CallFailed, match="did not appear"):
        rote("browse snapshot --wait Absent --timeout 0.2")
    with pytest.raises(CallFailed, match="HTTP 404"):
        rote(f"browse {shop.url}/gone")
    assert rote("browse extract errors").query(".elements[0].text") == "Nothing here"


def test_acting_on_a_page(rote, confirmed, shop, home, session):
    rote(f"browse {shop.url}/")
    with pytest.raises(BadArgument, match="2 elements match"):
        rote("browse click button Buy")
    with pytest.raises(BadArgument, match="add --secret"):
        rote("browse type PIN canary-73914628")
    with pytest.raises(CallFailed, match="It has: Small, Large"):
        confirmed("browse type Size Huge")
    with pytest.raises(CallFailed, match=r"stayed disabled.*timeout\)\. It is recorded"):
        confirmed("browse click 'Sold out' --timeout 0.3")
    confirmed("browse type combobox Size Large")
    assert "canary" not in confirmed("browse type PIN canary-73914628 --secret").content.decode()

    with pytest.raises(ConfirmationRequired) as held:
        rote("browse click button Buy --nth 2")
    assert held.value.previews[0]["url"] == f"{shop.url}/" and orders(shop) == []
    bought = confirmed("browse click button Buy --nth 2")
    assert bought.query("[.text, .dialogs]") == ["Thanks", ["Sure?"]]
    assert rote("browse click button Buy --nth 2").id == bought.id
    assert orders(shop) == ["size=l&pin=canary-73914628&n=2"]
    assert not [file for file in home.rglob("*") if file.is_file() and b"canary-7391" in file.read_bytes()]

    rote(f"browse {shop.url}/")
    assert [seen.headers["cookie"] for seen in shop.seen if seen.path == "/"] == [None, "buyer=yes"]
    rote("browse extract links --as links")
    assert confirmed("browse click @links{.elements[1].ref}").query(".url") == f"{shop.url}/search?q=new"


def test_running_cells_again_sends_nothing_twice_and_reads_the_right_page(shop, cli):
    search = "%rote browse type Search $q\n%rote browse click button Go\nfound = %rote browse extract tables"
    whole = f"%rote browse {shop.url}/\n{search}"

    def run(cell, id):
        """As a person would: confirm what is asked, and run the cell again."""
        for asked in range(3):
            try:
                notebook.run(cell, id=id)
                return asked, notebook["found"].query(".tables[0].rows[0].Found")
            except ConfirmationRequired as held:
                notebook.run(f"%rote guard confirm {held.details['nonce_token']}")
        raise AssertionError("it keeps asking")

    with Notebook() as notebook:
        for q, asked in (("red", 2), ("red", 0), ("blue", 2), ("red", 0)):
            notebook.run(f"%%rote params\nq = {q!r}", id="q")
            assert run(whole, "a") == (asked, q)
        assert [seen.query["q"] for seen in shop.seen if seen.path == "/search"] == ["red", "blue"]

        notebook.run("%rote crystallize search --target found")
        cli("flow", "test", "search")
        cli("flow", "bless", "search", "--yes")
        assert "green" in cli("flow", "run", "search", "q=green", "--output=json").stdout
        notebook.run("%rote browse close")
        with pytest.raises(RoteError, match="adding --again"):
            notebook.run(whole, id="a")


def test_commands_share_a_page_across_processes(cli, shop, home):
    cli("init", "shopping")
    cli("browse", shop.url)
    nonce = cli("browse", "click", "More", "--json", status=1).json["nonce_token"]
    cli("browse", "click", "More", "--nonce", nonce)
    assert "1" in cli("browse", "snapshot", "--json").json["body"]["text"].split()
    socket = json.loads(lifetime.address_file(home / "workspaces" / "shopping").read_text())["socket"]
    cli("browse", "close")
    assert "No page is open" in cli("browse", "snapshot", status=1).stderr
    assert eventually(lambda: not (home / socket).exists())


def test_a_flow_that_waits_for_a_nonce_goes_on_with_its_page(cli, shop, tmp_path, home):
    (flow := tmp_path / "main.py").write_text(f'''"""
@rote-frontmatter
---
name: buy
steps:
  open: {{type: browser.navigate, url: "{shop.url}"}}
  buy: {{type: browser.click, role: button, name: Buy, nth: 1, depends_on: [open]}}
  said: {{type: browser.extract, slice: text, depends_on: [buy]}}
---
"""
''')
    held = cli("flow", "run", flow, "--output=json", status=1).json
    done = cli(
        "flow", "run", flow, "--resume", "latest", "--nonce", held["nonce_token"], "--output=json"
    ).json
    assert done["said"]["text"] == "Thanks" and len(orders(shop)) == 1
    assert not list(home.glob("workspaces/*/browser.json"))


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("browse file:///etc/hostname", "not an http"),
        ("browse clik", "nor click"),
        ("browse click Sign in", "Quote a name"),
        ("browse click a --nth 0", "counts from 1"),
        ("browse type Search", "Usage"),
        ("browse extract table", "Use one of"),
        ("browse click Go", "No page is open"),
    ],
)
def test_mistakes_start_no_browser(rote, home, line, said):
    with pytest.raises(RoteError, match=said):
        rote(line)
    assert not list(home.glob("workspaces/*/browser.json"))


def test_every_ref_finds_its_own_element():
    names = ["", 'Say "hi" #2', "Same", "Same"]
    tree = [{"role": "form", "children": ["text", *({"role": "button", "name": name} for name in names)]}]
    refs = [element["ref"] for element in elements.listed(tree, "")]
    assert len(set(refs)) == 4
    assert [str(elements.find(tree, elements.from_ref(ref), elements.CLICKABLE)) for ref in refs] == refs
    with pytest.raises(NotFound, match='Did you mean button "Same"'):
        elements.find(tree, elements.Wanted("same", "button"), elements.CLICKABLE)


def test_the_same_click_is_new_in_another_cell_and_a_repeat_in_its_own():
    history = History()
    history.opened("tab", "http://a/")

    def act(cell, run, *actions):
        moves = []
        for action in actions:
            moves.append(move := history.plan(action, cell, run))
            history.sent("tab", move)
        return [move.after for move in moves]

    first = act("a", "1", "type", "next", "next")
    assert len(set(first)) == 3 and act("a", "2", "type", "next", "next") == first
    assert act("b", "3", "next")[0] not in first
