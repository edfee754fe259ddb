import json
import os
import sys
from pathlib import Path

import pytest

import rote_jupyter
from rote_jupyter.errors import RoteError

ROTE = [sys.executable, "-m", "rote_jupyter"]


def spec(**changes):
    id = [{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}]
    body = {"content": {"application/json": {"schema": {"type": "object"}}}}
    paths = {
        "/items": {
            "get": {"operationId": "items/list", "summary": "List items"},
            "post": {"operationId": "items/create", "requestBody": body},
        },
        "/items/{id}": {"delete": {"operationId": "items/delete", "parameters": id}},
        "/search": {"post": {"operationId": "search", "requestBody": body}},
        "/report": {"post": {"operationId": "report", "requestBody": body}},
        "/auth.revoke": {"get": {"operationId": "auth_revoke"}},
    }
    paths = {path: item for path, item in (paths | changes.get("paths", {})).items() if item}
    return {"openapi": "3.0.3", "info": {"title": "Shop", "version": "1"}, "paths": paths}


def install(folder, url, token_env=None, **changes):
    (folder / "shop.json").write_text(json.dumps(spec(**changes)))
    return rote_jupyter.add_adapter("shop", folder / "shop.json", base_url=url, token_env=token_env)


def flow(steps, code="", *, name="job", path=None, **frontmatter):
    """Writes a flow, installed unless `path` is given, and gives its file."""
    path = path or Path(os.environ["ROTE_HOME"], "flows", "local", name, "main.py")
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps({"name": name, "steps": steps, **frontmatter}, indent=1)
    if path.suffix == ".ts":
        comment = "".join(f" * {line}\n" for line in ["@rote-frontmatter", "---", *text.split("\n"), "---"])
        path.write_text(f"/**\n{comment} */\n{code}")
    else:
        path.write_text(f'r"""\n@rote-frontmatter\n---\n{text}\n---\n"""\n{code}')
    return path


def create(**params):
    return {"endpoint": "adapter/shop", "method": "items/create", "params": {"__requestBody__": params}}


MAY_CREATE = [{"adapter": "shop", "tool": "items/create", "mode": "audit"}]


def refused(code, function, *arguments, **options):
    with pytest.raises(RoteError) as caught:
        function(*arguments, **options)
    assert caught.value.code == code, str(caught.value)
    return caught.value


def nonce(function, *arguments, **options):
    return refused("write_guard_confirm_required", function, *arguments, **options).details["nonce_token"]


def writes(server):
    return [seen for seen in server.seen if seen.method != "GET"]


def in_notebook(*cells):
    """Runs cells as nbclient does, errors and all, and gives the notebook."""
    import nbclient
    import nbformat

    notebook = nbformat.v4.new_notebook(
        cells=[*map(nbformat.v4.new_code_cell, ["%load_ext rote_jupyter", *cells])]
    )
    return nbclient.execute(notebook, allow_errors=True, timeout=60)
