"""Notebooks for tests: a real IPython shell in this process, or a real kernel; and a small shop to call."""

import json
import threading

import nbformat
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.io import capture_output
from traitlets.config import Config

from rote_jupyter.errors import RoteError
from tests.support import Server


class Notebook:
    """`run(text, id=…)` runs a cell as JupyterLab does; with no id, as nbclient does."""

    def __init__(self, load=True):
        InteractiveShell.clear_instance()
        self.shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
        self.variables = self.shell.user_ns
        self.shown = None
        if load:
            self.run("%load_ext rote_jupyter")

    def run(self, *cells, id=None):
        for cell in cells:
            with capture_output() as self.shown:
                result = self.shell.run_cell(cell, store_history=True, cell_id=id)
            result.raise_error()
            assert "Error in callback" not in self.shown.stdout + self.shown.stderr, self.shown.stdout
        return result.result

    def error(self, cell, id=None):
        try:
            self.run(cell, id=id)
        except RoteError as error:
            return error
        raise AssertionError(f"{cell} raised nothing")

    def __getitem__(self, name):
        return self.variables[name]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.shell.extension_manager.unload_extension("rote_jupyter")
        self.shell.cleanup()
        InteractiveShell.clear_instance()


def in_kernel(cells, path, **options):
    """Run `cells` in a real kernel and save the notebook. A cell `(text, tag)` is tagged."""
    from nbclient import NotebookClient

    notebook = written(cells, path)
    NotebookClient(notebook, kernel_name="python3", timeout=120, **options).execute()
    nbformat.write(notebook, path)
    return notebook


def written(cells, path):
    pairs = [cell if isinstance(cell, tuple) else (cell,) for cell in cells]
    notebook = nbformat.v4.new_notebook(
        cells=[
            nbformat.v4.new_code_cell(text, metadata={"tags": tags} if tags else {}) for text, *tags in pairs
        ]
    )
    nbformat.write(notebook, path)
    return notebook


class Shop(Server):
    """Users, their paged orders, and notes that can be written. All data follows from the request."""

    def __init__(self):
        super().__init__(self.route)
        self.broken = set()
        self.notes = []
        self.together = None
        """A barrier that every request for a user must meet at, to show that they overlap."""

    def meet(self, count):
        self.together = threading.Barrier(count, timeout=20)

    def route(self, seen):
        if any(word in seen.target for word in self.broken):
            return 400, {"message": "broken on purpose"}
        match seen.method, seen.path.strip("/").split("/"):
            case "GET", ["users", name]:
                if self.together:
                    self.together.wait()
                seed = sum(map(ord, name))
                return {
                    "login": name,
                    "id": 10_000 + seed,
                    "tags": [name[0], "x"],
                    "boss": {"login": name[::-1]},
                }
            case "GET", ["orders"]:
                user, page = int(seen.query["user_id"]), int(seen.query.get("page", 1))
                rows = [self.order(user * 10 + n) for n in range(page * 3 - 3, min(page * 3, 4 + user % 4))]
                more = page * 3 < 4 + user % 4
                link = f'<{self.url}/orders?user_id={user}&page={page + 1}>; rel="next"'
                return 200, rows, {"Link": link} if more else {}
            case "GET", ["orders", number]:
                return self.order(int(number))
            case "GET", ["notes"]:
                return self.notes
            case "POST", ["notes"]:
                self.notes.append(seen.json)
                return 201, {"id": len(self.notes), **seen.json}
            case "DELETE", ["notes", _]:
                return 204, b""
        return 404, {"message": "no such thing"}

    @staticmethod
    def order(number):
        return {"id": number, "total": number % 97 + 0.5, "status": ["open", "paid", "sent"][number % 3]}

    @property
    def writes(self):
        return [seen for seen in self.seen if seen.method != "GET"]

    def spec(self, folder):
        def operation(name, *parameters, **more):
            declared = [
                {"name": key, "in": place, "required": key != "page", "schema": {"type": kind}}
                for key, place, kind in parameters
            ]
            return {
                "operationId": name,
                "parameters": declared,
                "responses": {"200": {"description": ""}},
                **more,
            }

        note = {"type": "object", "properties": {"text": {"type": "string"}, "order": {"type": "integer"}}}
        paths = {
            "/users/{name}": {"get": operation("users/get", ("name", "path", "string"))},
            "/orders": {
                "get": operation("orders/list", ("user_id", "query", "integer"), ("page", "query", "integer"))
            },
            "/orders/{id}": {"get": operation("orders/get", ("id", "path", "integer"))},
            "/notes": {
                "get": operation("notes/list"),
                "post": operation(
                    "notes/create", requestBody={"content": {"application/json": {"schema": note}}}
                ),
            },
            "/notes/{id}": {"delete": operation("notes/delete", ("id", "path", "integer"))},
        }
        spec = {"openapi": "3.0.3", "info": {"title": "Shop", "version": "1"}, "servers": [{"url": self.url}]}
        (folder / "shop.json").write_text(json.dumps(spec | {"paths": paths}))
        return folder / "shop.json"
