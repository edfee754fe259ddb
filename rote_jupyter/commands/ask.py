"""Asking the knowledge graph in plain words."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UsageError
from .grammar import command

if TYPE_CHECKING:
    from ..api.session import Session
    from ..graph.report import Report


@command("ask", "graph ask")
def ask(
    session: Session,
    *question: str,
    model: str | None = None,
    repo: str | None = None,
    cell: str | None = None,
) -> Report:
    """Have a local model answer a question from the graph, citing the nodes that it read.

        ask "Where is the write guard implemented?"

    The model server is `url` under [models] in rote.toml; the model is --model, or `generative` there.
    """
    from ..graph.ask import Question
    from ..graph.models import ModelServer
    from ..graph.projects import Projects
    from ..graph.tools import Toolbox
    from .graph import called_by

    text = f"{' '.join(question)}\n{cell or ''}".strip()
    if not text:
        raise UsageError('Say what you want to know: ask "Where is the write guard implemented?"')
    projects = Projects(Path(repo or "."), called_by)
    request = {"model": model, "messages": [{"role": "user", "content": text}]}
    return Question(ModelServer(projects.here), Toolbox(projects), request).report()
