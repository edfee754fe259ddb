"""The two servers. Their grammar is here; the command line launches them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .grammar import command
from .results import Note

if TYPE_CHECKING:
    from ..api.session import Session


@command("serve")
def serve(
    session: Session,
    *,
    addr: str = "127.0.0.1:8017",
    workspace: list[str] | None = None,
    repo: str | None = None,
) -> Note:
    """Answer OpenAI chat requests at /v1 from the knowledge graph, with a local model.

    A request without `tools` is answered by a loop over the graph's tools. A request with its own `tools` is
    passed to the model, and a call is returned, never executed. The model server is `url` under [models]
    in rote.toml.

    --addr is HOST:PORT; any host but loopback needs a token in ROTE_SERVE_TOKEN. --workspace ROOT serves
    every repository under ROOT, and gives the tools a `project` argument.
    """
    return Note(
        "This starts a server: run `rote serve` in a terminal. Here, `%rote ask` gives the same answers."
    )


@command("mcp")
def mcp(
    session: Session,
    *,
    workspace: list[str] | None = None,
    record: str | None = None,
    repo: str | None = None,
) -> Note:
    """Serve the graph, the adapters and the flows to an agent, by MCP on stdin and stdout.

    The agent's calls are recorded in the workspace --record NAME, or else in a fresh one. Each write waits
    for a person; the agent cannot approve one, bless a flow, change a policy or read the vault.
    --workspace ROOT serves the graph of every repository under ROOT.
    """
    return Note('An MCP client starts this: give it {"command": "rote", "args": ["mcp"]}.')
