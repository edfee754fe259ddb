"""Small git repositories to ask about."""

import json
import re
import subprocess
from pathlib import Path
from textwrap import dedent

from rote_jupyter.commands.graph import called_by
from rote_jupyter.graph.projects import open_graph
from tests.support import need

SHOP = {
    "shop/__init__.py": "from .store import Store\n",
    "shop/store.py": '''
        """Where orders are kept."""
        LIMIT = 10

        # @rto:0006
        class Store:
            """Keeps orders, with their provenance."""

            def save(self, order):
                return check(order)  # TODO: batch these

            def load(self, id):
                return id

        def check(order):
            return order
    ''',
    "shop/main.py": """
        from shop import Store

        def main():
            Store().save(1)
    """,
    "tests/test_store.py": "def test_provenance_model():\n    'The provenance model.'\n",
    "docs/adr/0006-provenance.md": """
        ---
        adr-id: 0006
        status: Accepted
        title: The provenance model
        ---
        # ADR-0006: The provenance model

        ## Decision
        Every order says where it came from. See [[shop/store.py#check]].
    """,
}


class Repo:
    def __init__(self, root, files=()):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main", "--template=")
        self.write(dict(files))

    def git(self, *words):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run([need("git"), *who, *words], cwd=self.root, check=True, capture_output=True)

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                path.unlink()
            else:
                path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Change")

    @property
    def graph(self):
        graph = open_graph(self.root, called_by)
        graph.sync()
        return graph

    def calls(self, provenance="derived", kind="calls"):
        """As `caller → file#callee`."""
        sql = "SELECT source, target FROM edges WHERE kind = ? AND provenance = ?"
        rows = self.graph.store.rows(sql, (kind, provenance))
        return {
            f"{source.rpartition('#')[2]} → {re.split(r'/|(?<!:):(?!:)', target)[-1]}"
            for source, target in rows
        }

    def everything(self):
        store = self.graph.store
        edges = store.rows("SELECT source, kind, target, provenance, confidence, line FROM edges")
        return sorted(store.rows("SELECT * FROM nodes")), sorted(edges), store.problems()


def notebook(*cells):
    made = [
        {
            "cell_type": "code",
            "id": f"c{number}",
            "source": text,
            "metadata": {},
            "outputs": [],
            "execution_count": None,
        }
        for number, text in enumerate(cells, 1)
    ]
    return json.dumps({"cells": made, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})
