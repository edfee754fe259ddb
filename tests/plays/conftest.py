import textwrap
from pathlib import Path

import pytest

PRELUDE = """
const sdk = await import("__ROTE_PRESENTATION_SDK__");
const { FlowOutput, loadPresentationContext, stepName, isProcessExecBody } = sdk;
const ctx = await loadPresentationContext(), out = new FlowOutput();
"""
OUTCOMES = """
const entries = Object.keys(ctx.steps).map((name) => [name, ctx.step(stepName(name)).outcome]);
out.result({ ...Object.fromEntries(entries), params: ctx.params, run: ctx.run });
"""


def comment(yaml):
    lines = ["@rote-frontmatter", "---", *textwrap.dedent(yaml).strip("\n").split("\n"), "---"]
    return "/**\n" + "".join(f" * {line}".rstrip() + "\n" for line in lines) + " */\n"


@pytest.fixture
def write():
    """Writes a `main.ts` with this frontmatter and body, and any other files, and gives its path."""

    def write(yaml, body="", files=None):
        main = (comment(yaml) if yaml else "") + textwrap.dedent(body)
        for name, text in {"main.ts": main, **(files or {})}.items():
            path = Path("play", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return Path("play/main.ts").absolute()

    return write


@pytest.fixture
def play(write):
    """As `write`, for a play with a presentation. By default that returns every step's outcome."""

    def play(yaml, body=OUTCOMES, files=None):
        model = "" if "metadata:" in yaml else "metadata: {execution_model: steps_with_presentation}\n"
        return write(model + textwrap.dedent(yaml), PRELUDE + textwrap.dedent(body), files)

    return play


@pytest.fixture
def shop(server, tmp_path):
    """The adapter `shop`, on a server that echoes."""
    import json

    import rote_jupyter

    query = [{"name": name, "in": "query", "schema": {}} for name in ("q", "limit")]
    body = {"content": {"application/json": {"schema": {}}}}
    path = {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}
    paths = {
        "/items": {
            "get": {"operationId": "items/list", "summary": "List items", "parameters": query},
            "post": {"operationId": "items.create", "requestBody": body},
        },
        "/items/{id}": {"get": {"operationId": "getItem", "parameters": [path, *query]}},
    }
    spec = tmp_path / "shop.json"
    spec.write_text(json.dumps({"openapi": "3.0.3", "info": {"title": "s", "version": "1"}, "paths": paths}))
    return rote_jupyter.add_adapter("shop", spec, base_url=server.url)
