from pathlib import Path

import pytest

from rote_jupyter import run_flow
from rote_jupyter.errors import FlowError
from rote_jupyter.flow import file

CLEAN = """\
/**
 * Prose, which names @rote-frontmatter in passing.
 *
 * @rote-frontmatter
 * ---
 * name: traps
 * description: A long line, as editors wrap them
 * writes:
 *   - |2
 *       indented
 *
 *     ---
 *     * a bullet
 * metadata:
 *   rote_version: 1.0
 *   execution_model: steps_with_presentation
 *   requires_endpoints: []
 *   mcp_servers: {}
 *   captured_at: 2026-04-30T10:11:12.123456789+00:00
 * parameters:
 *   - {name: x, param_type: string, default: no, required: false, example: null, valid_values: null}
 *   - {name: y, type: string, default: 'null', description: null, mystery: [1]}
 * steps:
 *   say-it:
 *     type: process.exec
 *     argv: [echo, $x, --flag, $y]
 *     note: by its author
 * ---
 * More prose.
 */
const { FlowOutput, loadPresentationContext } = await import("__ROTE_PRESENTATION_SDK__");
new FlowOutput().result((await loadPresentationContext()).requireAvailable("say-it").body.stdout.text);
"""
AS_SAVED = {
    "clean": CLEAN,
    "shebang": f"#!/usr/bin/env -S rote play run\n{CLEAN}",
    "junk first": f"it's junk \\ `\n#!/usr/bin/env -S rote play run\nq{CLEAN}",
    "code first": f"// a note\nconst early: number = 1;\n{CLEAN}console.log(early);",
    "indented": CLEAN.replace("\n *", "\n   *"),
    "all indented": "".join(f"   {line}" for line in CLEAN.splitlines(keepends=True)),
    "wrapped": CLEAN.replace("line, as", "line,\nas"),
    "wrapped and indented": CLEAN.replace("line, as", "line,\n    as"),
    "crlf and bom": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "closed on one line": CLEAN.replace("---\n * More prose.\n */", "--- */"),
}


@pytest.mark.parametrize("source", AS_SAVED.values(), ids=AS_SAVED)
def test_a_play_runs_however_it_was_saved(source):
    Path("main.ts").write_bytes(source.encode())
    run = run_flow("main.ts")
    assert run.result == "no --flag null\n"
    assert run.flow.description == "A long line, as editors wrap them"
    assert run.flow.frontmatter["writes"] == ["  indented\n\n---\n* a bullet\n"]
    assert run.flow.metadata["captured_at"] == "2026-04-30T10:11:12.123456789+00:00"


@pytest.mark.parametrize("source", AS_SAVED.values(), ids=AS_SAVED)
def test_rewriting_keeps_the_body_and_every_key(source):
    Path("main.ts").write_bytes(source.encode())
    flow = file.load(Path("main.ts"))
    changed = flow.frontmatter | {"name": "a */ b"}
    file.save_frontmatter(flow, changed)
    again = file.load(Path("main.ts"))
    assert again.frontmatter == changed
    assert again.source.partition("const {")[2] == flow.source.partition("const {")[2]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("{argv: [ls]}", "needs a `type`"),
        ("{type: process.exec, argv: [ls], depends_on: [b]}", "depends on b"),
        ("{type: process.exec, argv: [ls, '@aa{$.stdout.text}']}", "Did you mean a"),
        ("{type: process.exec, argv: [cat, '@resource{../main.ts}']}", "under resources/"),
        ("{type: process.exec, argv: [cat, '@resource{/etc/hosts}']}", "under resources/"),
        ("{type: process.exec, argv: [ls], max_concurrency: 0}", "max_concurrency"),
        ("{type: process.exec, argv: [ls", "not valid YAML"),
    ],
)
def test_a_mistake_is_named(write, step, message):
    with pytest.raises(FlowError, match=message):
        file.load(write(f"steps:\n  a: {step}"))
