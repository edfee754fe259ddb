"""The script SDK, under `deno run` and under `flow run`."""

import json
from pathlib import Path

import pytest

import rote_jupyter
from rote_jupyter.errors import DriftError, RunFailed, UsageError

BIG = 1234567890123456789
OPEN = 'const dex = await Rote.workspace("script"), shop = dex.adapter("shop"), out = new FlowOutput();\n'
WRITES = "name: w\nwrite_permissions: [{adapter: shop, tool: items.create, mode: audit}]"


@pytest.fixture
def result(rote, write):
    return lambda body, yaml="", flags="-A": rote(f"deno run {flags} {write(yaml, OPEN + body)} --json")[
        "result"
    ]


def test_values_cross_the_bridge_exactly(result, shop, server):
    server.answer = lambda seen: {"id": BIG, "text": "é😀" * 40_000, "ratio": 1e21}
    body = """
        const first = await shop.call("items/list", { q: "$q @1{.id} $$" });
        const id = await dex.query(first).select(".id").execute();
        await shop.call("getItem", { id });
        await shop.call("getItem", { id: first.ref(".id") });
        out.result([id, typeof id, first.body, await dex.query("@2").select(".id, .ratio").all()]);
    """
    assert result(body, flags="") == [BIG, "bigint", server.answer(None), [BIG, 1e21]]
    assert server.seen[0].query == {"q": "$q @1{.id} $$"}
    assert [seen.path for seen in server.seen[1:]] == [f"/items/{BIG}"] * 2
    assert [use.unit for use in rote_jupyter.workspace("script")[3].entry.uses] == [1]


def test_any_response_reads_as_an_mcp_one_does(result, shop, server):
    server.answer = lambda seen: {"content": [{"text": "own"}]} if seen.query else {"items": [7]}
    body = """
        const plain = dex.query(await shop.call("items/list")), text = await plain.select(".content[0].text").execute();
        out.result([text.items, JSON.parse(text).items,
          await plain.select(".content[0].text | fromjson | .items[0]").execute(),
          await dex.query(await shop.call("items/list", { q: 1 })).select(".content[0].text").execute()]);
    """
    assert result(body) == [[7], [7], 7, "own"]


def test_background_calls_run_together(result, shop, server):
    import threading

    meeting = threading.Barrier(10, timeout=20)
    server.answer = lambda seen: {"path": seen.path, "turn": meeting.wait()}
    body = """
        for (let id = 0; id < 100; id++) shop.callBg("getItem", { id }, { queue: dex.tasks, label: `n${id}` });
        out.result((await dex.tasks.waitAll()).map((task) => dex.extractContent(task.result).path));
    """
    assert result(body) == [f"/items/{id}" for id in range(100)]


def test_errors_arrive_with_their_codes(result, shop, server):
    server.answer = lambda seen: (404, {"why": "gone"})
    body = """
        const failure = (work) => work.then(() => "none", (error) => error.code);
        out.result([await failure(shop.call("items/list")), await dex.query(1).select(".why").execute(),
          await failure(dex.query(1).select(".why, .why").execute()), await failure(shop.call("nothing")),
          await failure(dex.adapter("other").initSession()), await failure(dex.query(undefined).execute()),
          await failure(AdapterChecker.checkEndpoint("adapter/shop", "mcp_other"))]);
    """
    codes = ["call_failed", "gone", "bad_query", "not_found", "not_found", "usage", "fingerprint_mismatch"]
    assert result(body) == codes


def test_programs_and_preflight(result, shop):
    body = """
        const { adapters } = await runPreflight(dex, { adapters: ["adapter/shop"] });
        const done = await dex.exec({ argv: ["sh", "-c", "echo $0; exit 2", "hi"] });
        out.result([adapters["adapter/shop"].id, getExpectedFingerprint("adapter/shop"),
          await done.stdout.text(), (await done.exit()).code, (await shop.probe("list items"))[0].name]);
    """
    pin = f"metadata: {{mcp_servers: {{adapter/shop: {{fingerprint: {shop.fingerprint}}}}}}}"
    assert result(body, pin) == ["shop", shop.fingerprint, "hi\n", 2, "items/list"]
    with pytest.raises(DriftError):
        result(body, pin.replace(shop.fingerprint, "mcp_other"))


def test_a_write_needs_its_nonce_and_is_sent_once(result, shop, server):
    body = """
        const error = await shop.call("items.create", { a: 1 }).catch((error) => error);
        const sent = await shop.call("items.create", { a: 1, _nonce: error.nonce_token });
        out.result([error.code, sent.id, (await shop.call("items.create", { a: 1 })).id]);
    """
    assert result(body) == ["write_guard_confirm_required", 1, 1]
    assert [seen.json for seen in server.seen] == [{"a": 1}]


def test_a_blessed_script_writes_on_every_run_until_it_is_edited(result, rote, shop, server):
    body = 'await shop.call("items.create", { a: 1 });'
    with pytest.raises(RunFailed, match="rote flow bless"):
        result(body, WRITES)
    rote("flow bless play/main.ts --yes")
    result(body, WRITES)
    result(body, WRITES)
    with pytest.raises(RunFailed, match="confirmation"):
        result(body.replace("1", "2"), WRITES)
    assert [seen.json for seen in server.seen] == [{"a": 1}] * 2


def test_flow_run_gives_a_script_its_parameters_in_order_and_resumes_it(write, shop, server):
    body = """
        const read = await shop.call("items/list", { q: FlowOutput.args[0] });
        await shop.call("items.create", { from: read.ref(".query.q"), n: FlowOutput.args[1] });
        await shop.call("items.create", { last: true });
        out.human("done"); out.result(await dex.query(read).select(".query").execute());
    """
    path = write("parameters: [{name: q}, {name: n, type: integer, default: 2}]", OPEN + body)
    options = {"parameters": {"q": "hats"}}
    for _ in range(2):
        with pytest.raises(RunFailed) as held:
            rote_jupyter.run_flow(path, **options)
        options = {"resume": "latest", "nonce": held.value.details["nonce_token"]}
    run = rote_jupyter.run_flow(path, **options)
    assert (run.result, run.output.human_text) == ({"q": "hats"}, "done")
    assert [seen.json for seen in server.seen] == [None, {"from": "hats", "n": "2"}, {"last": True}]


def test_the_sdk_is_found_by_every_spelling_under_any_home(write, cli, home):
    body = """
        import { Rote as a } from "rote-sdk";
        import { Rote as b } from "/Users/author/.rote/lib/sdk/ts/mod.ts";
        import { Rote as c } from "~/.rote/lib/sdk/ts/mod.ts";
        import { own } from "own";
        const d = await import(`${Deno.env.get("HOME")}/.rote/lib/sdk/ts/mod.ts`);
        const e = await import(`${Deno.env.get("ROTE_HOME")}/lib/sdk/ts/mod.ts`);
        const out = new FlowOutput();
        out.human("no"); out.summary([own, new Set([a, b, c, d.Rote, e.Rote, Rote]).size, ...FlowOutput.args].join());
        Rote.exit(7);
    """
    files = {"deno.json": json.dumps({"imports": {"own": "./own.ts"}}), "own.ts": "export const own = 'o';"}
    words = ["x", "--output", "summary", "--hours", "24", "--", "--help"]
    done = cli("deno", "run", "--allow-read", write("", body, files), *words, status=7)
    assert done.stdout == "o,1,x,--hours,24,--help\n"
    assert (home / "lib/sdk/ts/mod.ts").is_file()


def test_a_script_has_only_the_permissions_that_it_was_given(result):
    with pytest.raises(RunFailed, match="write access"):
        result('await Deno.writeTextFile("x", "x");', flags="--allow-net")
    assert not Path("x").exists()


def test_it_needs_a_file(rote):
    with pytest.raises(UsageError, match="needs a file"):
        rote("deno run --allow-all")


@pytest.mark.parametrize(
    "code",
    [
        "data.rows.filter((row: {n: number}) => row.n > 1).map((row) => row.id)",
        "async (all) => { console.log('noise'); return [all.rows[1].id]; };",
        "const last = data.rows.at(-1);\nexport default [last.id];",
    ],
)
def test_a_json_adapter_is_queried_with_typescript(session, code):
    Path("rows.json").write_text(json.dumps({"rows": [{"id": 1, "n": 1}, {"id": BIG, "n": 2}]}))
    rote_jupyter.add_adapter("rows", "rows.json")
    assert session.adapter("rows").call("typescript", {"code": code}).json() == [BIG]


def test_that_query_cannot_write(session):
    Path("rows.json").write_text("[]")
    rote_jupyter.add_adapter("rows", "rows.json")
    with pytest.raises(rote_jupyter.RoteError, match="write access"):
        session.adapter("rows").call("typescript", {"code": "Deno.writeTextFileSync('rows.json', '')"})
    assert Path("rows.json").read_text() == "[]"


def test_bytes_are_sent_as_bytes(result):
    body = """
        const done = await dex.exec({ argv: ["od", "-An", "-tx1"], stdin: { text: new Uint8Array([0, 255]) } });
        out.result((await done.stdout.text()).trim());
    """
    assert result(body) == "00 ff"


def test_a_request_past_the_limit_is_refused_and_the_next_is_served(result, shop, monkeypatch):
    monkeypatch.setattr("rote_jupyter.runner.play.script.MAX_REQUEST_BYTES", 1000)
    body = """
        const error = await shop.call("items/list", { q: "x".repeat(3e6) }).catch((error) => error);
        out.result([error.code, (await shop.call("items/list")).status]);
    """
    assert result(body) == ["limit_exceeded", 200]


def test_frontmatter_that_cannot_be_read_stops_the_script(rote, write):
    path = write("", "// @rote-frontmatter\n// ---\n// name: a\n// ---\nDeno.writeTextFileSync('ran', '');")
    with pytest.raises(rote_jupyter.RoteError, match="is not a flow"):
        rote(f"deno run -A {path}")
    assert not Path("ran").exists()


def test_a_secret_that_a_script_prints_stays_out_of_its_result(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "Zq81mXv0pLw7Tt4Kc9Rb")
    (tmp_path / "s.ts").write_text('new FlowOutput().result(Deno.env.get("SHOP_TOKEN"))')
    assert (
        cli("deno", "run", "--allow-all", tmp_path / "s.ts", "--json").json["result"].startswith("~redacted.")
    )
