"""An MCP server on stdio, for planning a station's day: `python -m rote_jupyter.demo.planner`."""

from __future__ import annotations

from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

from . import data
from .api import station

server = MCPServer("Demo Bikes planner", log_level="WARNING")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def forecast_rides(station_id: int, rain_mm: float = 0, weekend: bool = False) -> dict[str, Any]:
    """Forecast a station's rides for one day."""
    found = station(str(station_id))
    return {"station": found["name"], "rides": round(data.demand(found, rain_mm, weekend))}


if __name__ == "__main__":
    server.run()
