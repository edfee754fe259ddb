"""Plays in the public format, key by key."""

import json
import sys
from pathlib import Path

import pytest

from rote_jupyter import run_flow
from rote_jupyter.errors import BadArgument, DriftError, FlowError, MissingExtra, RunFailed

BIG = 1234567890123456789


def said(outcome):
    return outcome["output"]["body"]["stdout"]["text"]


def failing(path, **options):
    with pytest.raises(RunFailed) as caught:
        run_flow(path, **options)
    return caught.value.run


def test_every_descriptive_key_is_accepted_and_adapters_are_called(play, shop, server):
    yaml = f"""
        name: everything
        description: |
          Two
          lines
        version: 1.2.0
        source: https://example.invalid/a
        source_url: https://example.invalid/b
        license: MIT
        provenance: {{author: someone, workspace: w, source_workspace: w, url: null, tier: local}}
        tags: [a, b]
        discoverability: {{tags: [domain-shop]}}
        output: {{schema: {{type: object, properties: {{a: {{type: string}}}}}}}}
        contract: {{atomic: true}}
        write_permissions: [{{tool: items.create, adapter: shop, mode: audit}}]
        writes: [Creates an item]
        representations: {{human: a table}}
        presentation_fixtures:
          listed: resources/listed.yaml
          one: {{completed: resources/a.yaml, partial_coverage: resources/b.yaml}}
        metadata:
          rote_version: 0.82.0
          version: 1.2.0
          status: released
          kind: atomic
          flow_type: sequential
          execution_model: steps_with_presentation
          format: typescript
          requires_endpoints: [shop]
          requires_sessions: true
          mcp_servers:
            adapter/shop:
              fingerprint: {shop.fingerprint}
              server_info: {{name: shop, version: 1.0}}
              capabilities: {{tools: true, resources: false, prompts: false, logging: false}}
              tool_count: 3
              endpoint_name: adapter/shop
              export_uri: adapter://shop
              captured_at: 2026-04-30T10:11:12.123456789Z
          adapter_sources: {{adapter/shop: someone/shop}}
          adapter_credentials:
            adapter/shop: {{protocol: static, credential_names: [], scopes: [], preflight_step: auth}}
          contract:
            atomic: true
            composable: true
            input: {{type: named}}
            output: {{format: json, destination: stdout}}
          discoverability: {{tags: [job-list]}}
          hardcode_audit: {{schema: 2, suspicion_count: 0, audit_sha256: 0e12}}
          baseline_api_tokens: 10
          baseline_context_tokens: 20
          baseline_exploration_ms: 30
          exploration_model: null
          parameters: [{{name: q, type: string, required: true}}]
        steps:
          one:
            endpoint: adapter/shop
            method: getItem
            params: {{id: '@listed{{$.id}}', q: 'about $q!'}}
            depends_on: [listed]
          listed: {{endpoint: adapter/shop, method: items/list, depends_on: [auth], comment: first}}
          auth:
            type: adapter.auth.ensure
            endpoint: adapter/shop
            on_missing: authorize
            on_expired: refresh
            on_unreadable: reauthorize
          made:
            endpoint: adapter/shop
            method: items.create
            params: {{__requestBody__: '@one{{.}}'}}
            depends_on: [one]
    """
    server.answer = lambda seen: {"id": BIG}
    path = play(yaml)
    with pytest.raises(RunFailed) as held:
        run_flow(path, {"q": "hats"})
    result = run_flow(path, resume="latest", nonce=held.value.details["nonce_token"]).result
    assert [seen.target for seen in server.seen] == ["/items", f"/items/{BIG}?q=about%20hats%21", "/items"]
    assert server.seen[2].json == result["made"]["output"]["body"] == {"id": BIG}
    assert result["one"]["status"] == "restored"
    assert result["one"]["output"]["source"]["status"] == "completed"
    assert result["run"]["status"] == "succeeded"
    with pytest.raises(DriftError, match="flow repin"):
        run_flow(play(yaml.replace(shop.fingerprint, "mcp_39UEoxu3DX9zayEgtzXN8Hzzzzzz")), {"q": "hats"})


PARAMETERS = """
    parameters:
      - {name: program, param_type: string, default: echo}
      - {name: count, param_type: integer, default: '20'}
      - {name: ratio, type: number, default: '2'}
      - {name: loud, type: boolean, default: 'false'}
      - {name: days, type: string, default: 30}
      - {name: level, type: string, default: low, valid_values: [low, high]}
      - {name: unset, type: integer, required: false, default: ''}
      - {name: key, type: string, secret: true, masked: true, default: null}
    steps:
      say:
        type: process.exec
        argv: [$program, $count, $ratio, $loud, $days, '$level-$levels', '${level}', $unset]
      shell:
        type: process.exec
        argv: [sh, -c, 'say=$1; echo $say $? "@media{ a }" $$ | tr -d 1-9', sh, $level]
"""


def test_parameters_are_typed_and_unknown_tokens_stay(play):
    result = run_flow(play(PARAMETERS), {"loud": "true", "key": "hunter2-hunter2"}).result
    assert said(result["say"]) == "20 2 true 30 low-$levels ${level} $unset\n"
    assert said(result["shell"]).startswith("low 0 @media{ a } ")
    assert (result["params"]["count"], result["params"]["loud"]) == (20, True)
    assert "unset" not in result["params"] and "hunter2" not in json.dumps(result)
    with pytest.raises(BadArgument, match="one of low, high"):
        run_flow(play(PARAMETERS), {"level": "LOW"})


def test_steps_share_a_run_directory_with_the_resources_in_it(play, home):
    yaml = """
        parameters: [{name: file, type: string, default: made.txt}]
        steps:
          make:
            type: process.exec
            argv: [sh, '@resource{bin/make.sh}', $file]
            timeout_ms: 5000
            stdin: {file: '@resource{in put.txt}', note: x}
            capture: {files: [{label: product, path: $file}]}
          read: {type: process.exec, argv: [cat, $file, resources/in put.txt], depends_on: [make]}
          where: {type: process.exec, argv: [pwd]}
    """
    files = {"resources/bin/make.sh": 'tr a-z A-Z > "$1"', "resources/in put.txt": "text"}
    result = run_flow(play(yaml, files=files)).result
    assert said(result["read"]) == "TEXTtext"
    assert Path(said(result["where"]).strip()).is_relative_to(home)
    product = {"kind": "declared_output", "label": "product", "path": "made.txt", "change": "created"}
    assert product in result["make"]["output"]["body"]["files"]
    assert not list(Path().rglob("made.txt"))
    Path("play/resources/bin/make.sh").unlink()
    with pytest.raises(FlowError, match=r"make\.sh, which does not exist"):
        run_flow("play/main.ts")


def test_fan_outs(play):
    yaml = """
        parameters:
          - {name: source, type: integer, default: 1}
          - {name: width, type: integer, default: 2}
        steps:
          source: {type: process.exec, argv: [echo, '{"xs":[{"n":1,"other":"a"},{"n":2,"other":"b"}],"no":[]}']}
          other: {type: process.exec, argv: [printf, x]}
          array:
            type: process.exec
            depends_on: [source, other]
            for_each: $.stdout.text | fromjson | .xs
            for_each_source: source
            max_concurrency: $width
            argv: [echo, $item, $item_index, $other, '@other{.stdout.text}']
          stream:
            type: process.exec
            depends_on: [source]
            for_each: .stdout.text | fromjson | .xs[] | select(.n > $source)
            argv: [echo, $n]
          empty:
            type: process.exec
            depends_on: [source]
            for_each: .stdout.text | fromjson | .no[]
            argv: ['false']
          joined:
            type: process.exec
            depends_on: [stream, source, empty]
            argv: [echo, '@stream{map(.stdout.text)}', '@source{$.status.exit}', '@empty{.}', $source]
    """
    result = run_flow(play(yaml)).result
    array = result["array"]["output"]
    texts = [item["body"]["stdout"]["text"] for item in array["items"]]
    assert texts == ['{"n":1,"other":"a"} 0 a x\n', '{"n":2,"other":"b"} 1 b x\n']
    assert (array["shape"], array["body"]) == ("fan_out", [item["body"] for item in array["items"]])
    assert (result["empty"]["status"], result["empty"]["output"]["shape"]) == ("completed", "empty_fan_out")
    assert said(result["joined"]) == '["2\\n"] {"kind":"code","code":0} [] 1\n'


@pytest.mark.parametrize(("apply", "status"), [("true", "completed"), ("false", "skipped")])
def test_conditions(play, apply, status):
    yaml = """
        parameters:
          - {name: apply, type: boolean, default: 'false'}
          - {name: limit, type: string, default: '3'}
        steps:
          limit: {type: process.exec, argv: [echo, '{"n": 2}']}
          act:
            type: process.exec
            argv: ['true']
            depends_on: [limit]
            execution:
              mode: deferred
              condition:
                all:
                  - compare: {left: {param: apply}, op: eq, right: true}
                  - compare: {left: {param: limit}, op: gt, right: 0}
                  - compare: {left: {step: limit, path: $.stdout.text | fromjson | .n}, op: gt, right: 1}
          after: {type: process.exec, argv: ['true'], depends_on: [act]}
    """
    result = run_flow(play(yaml), {"apply": apply}).result
    assert [result[name]["status"] for name in ("act", "after", "run")] == [status, status, "succeeded"]
    assert ("reason" in result["act"]["output"]) == (status == "skipped")


def test_an_accepted_exit_code_is_partial(play):
    yaml = """
        steps:
          one:
            type: process.exec
            argv: [sh, -c, 'echo [0,3]; exit 3']
            exit: &codes {accepted_codes: [0, 3], success_codes: [0]}
          many:
            type: process.exec
            argv: [sh, -c, exit $item]
            exit: *codes
            depends_on: [one]
            for_each: .stdout.text | fromjson
    """
    body = """
        let strict = "passed";
        try { ctx.requireCompleted("one"); } catch { strict = "threw"; }
        const { output } = ctx.step("one").outcome, same = output.output === ctx.requireAvailable("one");
        out.setRunStatus(ctx.run.status);
        out.result([ctx.run.status, ctx.step("many").outcome.status, strict, same, output.diagnostics[0].exit.code,
          isProcessExecBody(output.output.body)]);
    """
    assert run_flow(play(yaml, body)).result == ["partial", "partial", "threw", True, 3, True]


FAILS = """
    steps:
      bad: {type: process.exec, argv: [sh, -c, 'echo why >&2; exit 4']}
      behind: {type: process.exec, argv: ['true'], depends_on: [bad]}
      apart: {type: process.exec, argv: ['true']}
"""


def test_a_failed_run_is_still_presented(play, cli):
    result = cli("play", "run", play(FAILS), "--output=json", status=1).json
    diagnostic = result["bad"]["output"]["diagnostic"]
    assert (diagnostic["exit"], diagnostic["stderr"]) == ({"kind": "code", "code": 4}, "why\n")
    assert result["behind"] == {
        "status": "blocked",
        "output": {"reason": "upstream_failed", "blocked_by": ["bad"]},
    }
    assert (result["apart"]["status"], result["run"]["status"]) == ("completed", "failed")
    done = cli("play", "run", play(FAILS, 'out.human("so far"); ctx.requireAvailable("bad");'), status=1)
    assert done.stdout == "so far\n"
    assert "exit status 4" in done.stderr and "presentation failed" not in done.stderr


STEP = "steps: {a: {type: process.exec, argv: [sh, -c, 'echo x >> $0; echo 1', LOG]}}"


def test_each_mode_prints_its_own_and_a_resume_runs_nothing(play, rote, tmp_path):
    body = """
        import { shout } from "./lib/text.ts";
        out.human(shout("one" as string)); console.log("two"); out.human({ three: "😀".slice(0, 1).length });
        out.summary("brief"); out.result({ id: 1234567890123456789n, cut: "😀".slice(0, 1) });
        Deno.exit(0);
    """
    lib = {"lib/text.ts": "export const shout = (text: string): string => text.toUpperCase();"}
    path = play(STEP.replace("LOG", str(tmp_path / "log")), body, lib)
    assert rote(f"flow run {path}").output.human_text == 'ONE\ntwo\n{\n  "three": 1\n}'
    assert rote(f"flow run {path} --resume latest --output=summary").text == "brief"
    assert json.loads(rote(f"flow run {path} --resume latest --output=json").text) == {
        "id": BIG,
        "cut": "\ufffd",
    }
    assert (tmp_path / "log").read_text() == "x\n"


def test_a_body_that_asks_for_the_mode_gets_each(play):
    body = 'const mode = Deno.env.get("ROTE_PRESENTATION_MODE"); console.log(JSON.stringify(mode));'
    output = run_flow(play(STEP, body)).output
    assert [output.human_text, output.summary_text, output.json] == ['"human"', '"summary"', "json"]


def test_a_presentation_that_throws_keeps_the_report(play):
    run = failing(play(STEP, 'out.human("kept");\nthrow new Error("oops");'))
    assert run.output.human_text == "kept"
    assert run.presentation_error == "Error: oops (line 13)"
    assert "SyntaxError" in failing(play(STEP, "const = 1")).presentation_error


def test_a_presentation_can_only_present(play, server, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "not-for-plays")
    (tmp_path / "private").write_text("x")
    body = f"""
        const tries = [
          () => fetch("{server.url}"),
          () => import("{server.url}/module.ts"),
          () => new Deno.Command("true").output(),
          () => Deno.writeTextFile("{tmp_path}/written", "x"),
          () => Deno.readTextFile("{tmp_path}/private"),
          () => localStorage.setItem("a", "b"),
          () => Deno.env.get("SHOP_TOKEN")!.length,
        ];
        const ends = await Promise.allSettled(tries.map(async (attempt) => await attempt()));
        out.result(ends.map((end) => end.status));
    """
    assert run_flow(play(STEP, body)).result == ["rejected"] * 7
    assert not server.seen and not (tmp_path / "written").exists()


@pytest.mark.parametrize("metadata", ["{execution_model: steps_only}", "{status: draft}"])
def test_without_the_presentation_model_the_body_never_runs(play, metadata, monkeypatch):
    monkeypatch.setitem(sys.modules, "deno", None)
    assert run_flow(play(f"metadata: {metadata}\n{STEP}", "throw 1")).result["a"]["stdout"]["text"] == "1\n"


def test_a_missing_deno_is_reported_before_any_step(play, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "deno", None)
    with pytest.raises(MissingExtra, match="typescript"):
        run_flow(play(STEP.replace("LOG", str(tmp_path / "log"))))
    assert not (tmp_path / "log").exists()


@pytest.mark.parametrize(
    ("tool", "message"),
    [
        ('command = "python"\nversion_requirement = ">=3.9, <4"', None),
        ('command = "false"\nversion_requirement = ">=99"', None),
        ('command = "no-such-tool"\nrequired = false', None),
        ('command = "python"\nversion_requirement = ">=99"', "needs python >=99"),
        ('command = "no-such-tool"\n[[tools.install]]\nmanager = "apt"\npackage = "it"', "apt install it"),
    ],
)
def test_deps(write, tool, message):
    path = write(STEP, files={"deps.toml": f'schema_version = 1\n[[tools]]\nid = "t"\n{tool}\n'})
    if message:
        with pytest.raises(FlowError, match=message):
            run_flow(path)
    else:
        assert run_flow(path).ok


def test_a_python_flow_has_resources_too_and_runs_where_the_caller_stands(tmp_path):
    folder = tmp_path / "a $flow"
    (folder / "resources").mkdir(parents=True)
    (folder / "resources" / "where.sh").write_text("pwd")
    steps = "steps: {a: {type: process.exec, argv: [sh, '@resource{where.sh}']}}"
    (folder / "main.py").write_text(f'"""\n@rote-frontmatter\n---\n{steps}\n---\n"""\n')
    assert run_flow(folder).result["a"]["stdout"]["text"] == f"{Path.cwd()}\n"


def test_a_missing_field_fails_the_step_that_wants_it(play):
    yaml = """
        steps:
          a: {type: process.exec, argv: [echo, '{"there": null}']}
          b: {type: process.exec, argv: [echo, '@a{$.stdout.text | fromjson | .absent}']}
          c: {type: process.exec, argv: [echo, '@a{$.stdout.text | fromjson | .there}']}
    """
    result = failing(play(yaml)).result
    assert (result["b"]["status"], said(result["c"])) == ("failed", "null\n")


def test_an_mcp_tools_answer_loses_its_envelope(play, rote, tmp_path):
    (tmp_path / "server.py").write_text(MCP_SERVER)
    rote(f"adapter new tools --mcp '{sys.executable} {tmp_path / 'server.py'}'")
    yaml = """
        steps:
          a: {endpoint: adapter/tools, method: get_it}
          b: {type: process.exec, argv: [echo, '@a{$.id}']}
    """
    result = run_flow(play(yaml)).result
    assert (result["a"]["output"]["body"], said(result["b"])) == ({"id": BIG}, f"{BIG}\n")


MCP_SERVER = f"""
import json, sys

tool = dict(name="get_it", inputSchema=dict(type="object"), annotations=dict(readOnlyHint=True))
about = dict(name="tools", version="1")
answers = {{
    "initialize": dict(protocolVersion="2025-06-18", capabilities=dict(tools=dict()), serverInfo=about),
    "tools/list": dict(tools=[tool]),
    "tools/call": dict(content=[dict(type="text", text=json.dumps(dict(id={BIG})))]),
}}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        known = answers.get(request["method"])
        reply = dict(result=known) if known else dict(error=dict(code=-32601, message="no such method"))
        print(json.dumps(dict(jsonrpc="2.0", id=request["id"], **reply)), flush=True)
"""
