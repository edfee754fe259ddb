from itertools import combinations
from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st

from rote_jupyter.notebook.views.dag import DagView, mermaid
from rote_jupyter.notebook.views.drawing import MAX_NODES, draw, folded
from rote_jupyter.notebook.views.layout import place
from rote_jupyter.notebook.views.panel import current
from rote_jupyter.record.dag import Dag, Edge, Node


def graph(count, pairs, label=lambda n: f"call {n}"):
    nodes = [Node(f"@{n}", label(n), "adapter") for n in range(count)]
    return Dag("test", nodes, [Edge(f"@{a}", f"@{b}", ".id") for a, b in pairs])


def drawn_ids(session, dag):
    svg = ElementTree.fromstring(DagView(session, dag).static()["image/svg+xml"])
    return [node.get("data-id") for node in svg.iterfind(".//*[@data-id]")], "".join(svg.itertext())


@settings(deadline=None, max_examples=50)
@given(st.sets(st.sampled_from(list(combinations(range(9), 2)))), st.booleans())
def test_boxes_never_overlap_and_edges_run_forward(pairs, downward):
    drawing = draw(graph(9, pairs), downward=downward)
    boxes, width, height = drawing.boxes, drawing.box_width, drawing.box_height
    for one, other in combinations(boxes, 2):
        assert abs(one.x - other.x) > width or abs(one.y - other.y) > height
    assert all(0 <= x <= drawing.width - width and 0 <= y <= drawing.height - height for _, x, y in boxes)
    assert all(boxes[a].y < boxes[b].y if downward else boxes[a].x < boxes[b].x for a, b in pairs)


def test_chains_recorded_in_a_tangled_order_are_drawn_without_crossing():
    chains = ["afh", "bdi", "ceg"]
    edges = [(chain[step], chain[step + 1]) for chain in chains for step in (0, 1)]
    across = place([list("abc"), list("def"), list("ghi")], edges, 60, 18).across
    assert all(len({across[id] for id in chain}) == 1 for chain in chains)


def test_a_long_edge_passes_beside_the_node_between():
    layout = place([["a"], ["b"], ["c"]], [("a", "b"), ("b", "c"), ("a", "c")], 60, 18)
    assert abs(layout.across[layout.routes[2][1]] - layout.across["b"]) >= 39


def test_a_loop_is_folded_but_its_failure_stands_apart():
    pairs = [(0, n) for n in range(1, 21)] + [(n, n + 20) for n in range(1, 21)]
    dag = graph(41, pairs, lambda n: "list" if n == 0 else "get" if n <= 20 else "detail")
    dag.nodes[40].state = "failed"
    small, members = folded(dag)
    assert [(node.id, node.fan_out) for node in small.nodes] == [
        ("@0", None),
        ("@1", 20),
        ("@21", 19),
        ("@40", None),
    ]
    assert [(edge.source, edge.target) for edge in small.edges] == [
        ("@0", "@1"),
        ("@1", "@21"),
        ("@1", "@40"),
    ]
    assert members["@1"] == dag.nodes[1:21]


def test_a_thousand_tangled_units_are_all_drawn(session):
    pairs = [(n - 1, n) for n in range(1, 1000)] + [(0, n) for n in range(2, 1000)]
    assert len(drawn_ids(session, graph(1000, pairs))[0]) == 1000


def test_past_the_limit_the_drawing_says_what_it_left_out(session):
    ids, text = drawn_ids(session, graph(MAX_NODES + 1, [(0, 1)]))
    assert (len(ids), ids[0]) == (MAX_NODES, "@1")
    assert "only the latest" in text


def test_any_label_makes_well_formed_svg_and_stays_text_in_mermaid(session):
    dag = graph(2, [(0, 1)], lambda _: 'a\x00"]<b>\n`')
    assert drawn_ids(session, dag)[0] == ["@0", "@1"]
    assert mermaid(dag).splitlines()[2:] == ['  n2["@1<br>a#0;#34;]#60;b#62;#10;#96;"]', '  n1 -->|".id"| n2']


def test_the_panel_keeps_a_superseded_unit_only_while_something_rests_on_it():
    dag = graph(4, [(0, 1), (1, 3)])
    for node in dag.nodes[:3]:
        node.state = "superseded"
    assert [node.id for node in current(dag).nodes] == ["@0", "@1", "@3"]
